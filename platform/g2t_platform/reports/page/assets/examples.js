// The example browser. The document holds only one page of the list and one graph at a time.

const PAGE_SIZE = 10;
const GRAPH_NUMBER_PATTERN = /^#\d+$/;

/** Returns whether `example` has the graph number `#N`, or contains the lower-case text, in `query`. */
function matchesQuery(example, query) {
  if (GRAPH_NUMBER_PATTERN.test(query)) return example.number === Number(query.slice(1));
  const relations = example.edges.map(([, relation]) => relation);
  example.searchText ??= [example.title ?? "", example.nodes, relations, example.references, example.outputs]
    .flat()
    .join("\n")
    .toLowerCase();
  return example.searchText.includes(query);
}

/** The Examples section: a sorted and filtered list, and the details of the selected example. */
class ExampleBrowser {
  /** The examples that match the query, in the selected order. */
  matches = [];
  selectedIndex = 0;

  /**
   * @param section The element, which holds the data of `build_example_data` in Python.
   * @param gatesId The id of the Gates section, if there is one.
   * @param onSelect Called with the graph's number and the system's name when an example is shown.
   */
  constructor(section, { gatesId, onSelect }) {
    this.section = section;
    this.gatesId = gatesId;
    this.onSelect = onSelect;
    this.data = readJson(section);
    this.controls = Object.fromEntries([...section.querySelectorAll("[name]")].map((control) => [control.name, control]));
    this.hasBaseline = this.data.systems.length > 1;
    this.sortKeys = this.buildSortKeys();

    const { system, baseline, order, previous, next } = this.controls;
    for (const menu of [system, baseline]) menu.append(...this.data.systems.map(({ name }) => new Option(name)));
    order.append(...Object.keys(this.sortKeys).map((name) => new Option(name)));
    system.selectedIndex = this.data.systems.length - 1;
    baseline.parentElement.hidden = !this.hasBaseline;
    previous.onclick = () => this.showExample(this.pageStart - PAGE_SIZE);
    next.onclick = () => this.showExample(this.pageStart + PAGE_SIZE);
    section.querySelector(".controls").oninput = () => this.applyControls();
    section.querySelector(".list").onkeydown = (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (!step) return;
      event.preventDefault();
      this.focusExample(this.selectedIndex + step);
    };
    this.applyControls();
  }

  get systemIndex() {
    return this.controls.system.selectedIndex;
  }

  get baselineIndex() {
    return this.controls.baseline.selectedIndex;
  }

  /** The index in `matches` of the first example on the current page of the list. */
  get pageStart() {
    return this.selectedIndex - (this.selectedIndex % PAGE_SIZE);
  }

  /** Returns the selected system's sentence BLEU minus the baseline's. */
  computeGain(example) {
    return example.bleu[this.systemIndex] - example.bleu[this.baselineIndex];
  }

  /** Returns whether a gate map is stored for `example`. */
  hasGates(example) {
    return this.data.gate_numbers.includes(example.number);
  }

  /** Returns the ascending sort key of each order, by its name. The first order is the default. */
  buildSortKeys() {
    const sortKeys = {
      ...(this.hasBaseline && {
        "largest wins and losses": (example) => -Math.abs(this.computeGain(example)),
        "largest wins": (example) => -this.computeGain(example),
        "largest losses": (example) => this.computeGain(example),
      }),
      "lowest BLEU": (example) => example.bleu[this.systemIndex],
      "most entities omitted": (example) => -example.omitted[this.systemIndex].length,
      "as in the dataset": (example) => example.number,
    };
    if (!this.data.gate_numbers.length) return sortKeys;
    // The first example then has gates, so both sections open on the same graph.
    const [computeKey] = Object.values(sortKeys);
    const offset = 1000; // Larger than any difference in BLEU.
    return { "graphs with gates first": (example) => computeKey(example) - (this.hasGates(example) ? offset : 0), ...sortKeys };
  }

  /** Filters and sorts the examples as the controls specify, and shows graph `number` or the first. */
  applyControls(number) {
    const query = this.controls.query.value.trim();
    const computeKey = this.sortKeys[this.controls.order.value];
    this.matches = this.data.examples
      .filter((example) => !query || matchesQuery(example, query.toLowerCase()))
      .map((example) => ({ example, key: computeKey(example) }))
      .sort((a, b) => a.key - b.key)
      .map(({ example }) => example);
    this.section.querySelector(".status").textContent = this.matches.length
      ? this.describeMatches()
      : this.explainEmptySearch(query);
    this.showExample(this.matches.findIndex((example) => example.number === number));
  }

  /** Shows graph `number`, and clears the query if it excludes that graph. */
  selectGraph(number) {
    if (!this.matches.some((example) => example.number === number)) this.controls.query.value = "";
    this.applyControls(number);
  }

  /** Returns the numbers of matches, wins, losses and ties as a sentence. */
  describeMatches() {
    const { examples, item_count } = this.data;
    const signs = this.matches.map((example) => Math.sign(this.computeGain(example)));
    const countSign = (expected) => formatCount(signs.filter((sign) => sign === expected).length);
    let text = `${formatCount(this.matches.length)} example(s)`;
    if (this.hasBaseline) text += `: ${countSign(1)} won, ${countSign(-1)} lost, ${countSign(0)} tied`;
    if (examples.length < item_count) {
      text += `. The page holds the ${formatCount(examples.length)} of ${formatCount(item_count)} on which the systems differ most`;
    }
    return `${text}.`;
  }

  /** Returns why no example matches `query`. */
  explainEmptySearch(query) {
    const { graph_count, absence_reasons } = this.data;
    if (!GRAPH_NUMBER_PATTERN.test(query)) {
      return [`No graph, reference or output on this page contains "${query}".`, ...absence_reasons].join(" ");
    }
    const number = Number(query.slice(1));
    if (number < 1 || number > graph_count) {
      return `There is no graph ${query}: the graphs are numbered from 1 to ${formatCount(graph_count)}.`;
    }
    return [`Graph ${query} is not on this page.`, ...absence_reasons].join(" ");
  }

  /** Shows the match at `index`, clamped to the valid range, and its page of the list. */
  showExample(index) {
    this.selectedIndex = Math.max(0, Math.min(index, this.matches.length - 1));
    const start = this.pageStart;
    const page = this.matches.slice(start, start + PAGE_SIZE);
    const listItems = page.map((example, offset) => this.createListItem(example, start + offset));
    this.section.querySelector(".list").replaceChildren(...listItems);
    this.section.querySelector(".panes").hidden = !page.length;
    this.section.querySelector(".pager span").textContent =
      `${formatCount(start + 1)}–${formatCount(start + page.length)} of ${formatCount(this.matches.length)}`;
    this.controls.previous.disabled = start === 0;
    this.controls.next.disabled = start + PAGE_SIZE >= this.matches.length;

    const example = this.matches[this.selectedIndex];
    this.section.querySelector(".detail").replaceChildren(...(example ? this.createDetails(example) : []));
    if (example) this.onSelect(example.number, this.data.systems[this.systemIndex].name);
  }

  /** Shows the match at `index`, and gives its list item the keyboard focus. */
  focusExample(index) {
    this.showExample(index);
    this.section.querySelector("[aria-current=true]").focus();
  }

  /** Returns the list item of `example`: its gain, or its BLEU without a baseline, and a reference. */
  createListItem(example, index) {
    const gain = this.computeGain(example);
    const sign = gain > 0 ? "+" : gain < 0 ? "−" : "";
    const score = this.hasBaseline ? sign + Math.abs(gain).toFixed(1) : example.bleu[this.systemIndex].toFixed(1);
    const button = createHtml(
      "button",
      { "aria-current": index === this.selectedIndex },
      createHtml("b", { class: gain > 0 ? "win" : gain < 0 ? "loss" : "" }, score),
      createHtml("span", {}, example.references[0]),
      this.hasGates(example) && createHtml("small", { class: "badge" }, "gates"),
    );
    button.onclick = () => this.focusExample(index);
    return createHtml("li", {}, button);
  }

  /** Returns the elements that show the graph, references and outputs of `example`. */
  createDetails(example) {
    const drawing = createHtml("div", { class: "drawing" });
    const markOmissions = (systemIndex) => drawing.replaceChildren(drawGraph(example, example.omitted[systemIndex]));
    markOmissions(this.systemIndex);
    const systemIndices = new Set([this.systemIndex, this.baselineIndex, ...this.data.systems.keys()]);
    const cards = [...systemIndices].map((systemIndex) => {
      const card = this.createOutputCard(example, systemIndex);
      card.onpointerenter = () => markOmissions(systemIndex);
      card.onpointerleave = () => markOmissions(this.systemIndex);
      return card;
    });
    const heading = createHtml(
      "h4",
      {},
      `Graph #${example.number}`,
      example.title && createHtml("small", {}, example.title),
      this.hasGates(example) && createHtml("a", { href: `#${this.gatesId}` }, "Show its gates"),
    );
    const references = example.references.map((text) => createHtml("p", {}, text));
    return [heading, drawing, createHtml("div", { class: "references" }, createHtml("h4", {}, "References"), references), ...cards];
  }

  /** Returns the card with one system's output, sentence BLEU and omitted entities. */
  createOutputCard(example, systemIndex) {
    const { name, seed } = this.data.systems[systemIndex];
    const omissions = example.omitted[systemIndex].map((entity) => createHtml("span", { class: "omitted" }, entity));
    return createHtml(
      "div",
      { class: `output colour-${systemIndex}` },
      createHtml("h4", {}, name, createHtml("small", {}, `seed ${seed}, BLEU ${example.bleu[systemIndex].toFixed(1)}`)),
      createHtml("p", {}, example.outputs[systemIndex] || createHtml("em", {}, "(empty)")),
      omissions.length > 0 && createHtml("p", { class: "omissions" }, "Omits ", omissions),
    );
  }
}
