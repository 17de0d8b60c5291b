// The gate viewer: a heat map of DGP's gates, with a row for each node and a column for each word.

const GATE_CELL_HEIGHT = 22;

/** Returns the SVG heat map of a gate map, whose keys are the fields of `GateMap` in Python. */
function drawHeatMap({ nodes, is_relation, words, shares, largest, pruned_below }) {
  const cellWidth = words.length > 32 ? 20 : 28;
  const nodeLabels = nodes.map((node) => truncateText(node, 34));
  const wordLabels = words.map((word) => truncateText(word, 24));
  const left = 12 + measureMaxWidth(nodeLabels);
  const top = 20 + 0.72 * measureMaxWidth(wordLabels); // The words are rotated by 45 degrees.
  const headings = wordLabels.map((label, column) => {
    const transform = `translate(${left + (column + 0.5) * cellWidth} ${top - 6}) rotate(-45)`;
    return createSvg("text", { transform }, label);
  });
  const rows = nodes.map((node, row) => {
    const y = top + row * GATE_CELL_HEIGHT;
    const cells = shares[row].map((fraction, column) => {
      const x = left + column * cellWidth;
      const tooltip = `${node}, at "${words[column]}": ${fraction} of the largest gate, which is ${largest[column]}`;
      const opacity = 0.04 + 0.96 * fraction;
      return createSvg(
        "g",
        { class: "cell" },
        createSvg("title", {}, tooltip),
        createSvg("rect", { x, y, width: cellWidth - 1, height: GATE_CELL_HEIGHT - 1, "fill-opacity": opacity }),
        fraction < pruned_below && createSvg("text", { x: x + cellWidth / 2, y: y + 15, class: "pruned" }, "×"),
      );
    });
    const attributes = { x: left - 8, y: y + 15, "text-anchor": "end", class: is_relation[row] ? "relation" : "" };
    return createSvg("g", {}, createSvg("text", attributes, nodeLabels[row]), cells);
  });
  const size = { width: left + words.length * cellWidth + top, height: top + nodes.length * GATE_CELL_HEIGHT };
  return createSvg("svg", size, headings, rows);
}

/** Returns a sentence on how many cells of a gate map are pruned, and on its largest gates. */
function describeGateMap({ shares, largest, pruned_below }) {
  const fractions = shares.flat();
  if (!fractions.length) return "The system's output for this graph is empty.";
  const prunedCount = fractions.filter((fraction) => fraction < pruned_below).length;
  const low = Math.min(...largest);
  const high = Math.max(...largest);
  const range = low < high ? ` The largest gate runs from ${low} to ${high}.` : "";
  return `${formatCount(prunedCount)} of ${formatCount(fractions.length)} cells are pruned.${range}`;
}

/** The Gates section: a menu of the stored gate maps, and the heat map of the selected one. */
class GateViewer {
  /** Called with the graph's number when the user selects a gate map or follows its link. */
  onSelect = () => {};

  constructor(section) {
    this.section = section;
    this.gateMaps = readJson(section);
    this.menu = section.querySelector("select");
    this.notice = section.querySelector(".notice");
    for (const { system, seed, number } of this.gateMaps) {
      this.menu.append(new Option(`${system}, seed ${seed}, graph #${number}`));
    }
    const notifySelection = () => this.onSelect(this.gateMap.number);
    this.menu.oninput = () => {
      this.renderGateMap();
      notifySelection();
    };
    section.querySelector(".example-link")?.addEventListener("click", notifySelection);
    this.renderGateMap();
  }

  /** The selected gate map. */
  get gateMap() {
    return this.gateMaps[this.menu.selectedIndex];
  }

  /** Shows the gates of graph `number`, preferably those of `systemName`, or says that it has none. */
  followExample(number, systemName) {
    const matches = this.gateMaps.filter((gateMap) => gateMap.number === number);
    if (matches.length && !matches.includes(this.gateMap)) {
      const match = matches.find((gateMap) => gateMap.system === systemName) ?? matches[0];
      this.menu.selectedIndex = this.gateMaps.indexOf(match);
      this.renderGateMap();
    }
    this.notice.hidden = matches.length > 0;
    this.notice.textContent =
      `Graph #${number}, selected under Examples, has no stored gates. These are the gates of graph #${this.gateMap.number}.`;
  }

  /** Displays the selected gate map. */
  renderGateMap() {
    this.section.querySelector(".status").textContent = describeGateMap(this.gateMap);
    this.section.querySelector(".heat-map").replaceChildren(drawHeatMap(this.gateMap));
  }
}
