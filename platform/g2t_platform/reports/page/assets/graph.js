// Draws a graph as a tree, left to right. An edge to a node that is already drawn ends in a dashed
// copy of it, as in PENMAN notation, so that no line crosses a label.

const GRAPH_ROW_HEIGHT = 30;
const MAX_DRAWN_EDGES = 400;

/** Returns the roots of breadth-first trees that together hold every node, and every edge once. */
function buildSpanningForest(nodes, edges) {
  const incidentEdges = nodes.map(() => []);
  edges.forEach(([head, , tail], edgeIndex) => {
    incidentEdges[head].push(edgeIndex);
    incidentEdges[tail].push(edgeIndex);
  });
  const tails = new Set(edges.map(([, , tail]) => tail));
  const sourcesFirst = [...nodes.keys()].sort((a, b) => tails.has(a) - tails.has(b));
  const visitedNodes = new Set();
  const visitedEdges = new Set();
  const roots = [];
  for (const start of sourcesFirst) {
    if (visitedNodes.has(start)) continue;
    const queue = [{ node: start, children: [] }];
    roots.push(queue[0]);
    visitedNodes.add(start);
    for (const parent of queue) {
      for (const edgeIndex of incidentEdges[parent.node]) {
        const [head, label, tail] = edges[edgeIndex];
        const isReversed = head !== parent.node;
        // An edge is followed from its tail only if its head has not been reached otherwise.
        if (visitedEdges.has(edgeIndex) || (isReversed && visitedNodes.has(head))) continue;
        const node = isReversed ? head : tail;
        const child = { node, label, isReversed, isCopy: visitedNodes.has(node), children: [] };
        parent.children.push(child);
        if (!child.isCopy) queue.push(child);
        visitedEdges.add(edgeIndex);
        visitedNodes.add(node);
      }
    }
  }
  return roots;
}

/** Returns a scrollable drawing of a graph, with the nodes named in `omittedNames` marked. */
function drawGraph({ nodes, edges }, omittedNames) {
  const edgeElements = [];
  const nodeElements = [];
  let rowCount = 0;
  let maxX = 0;

  /** Draws `tree` from the coordinate `x` in the next free row. A node shares its first child's row. */
  function drawTree(tree, x) {
    const name = nodes[tree.node];
    const label = truncateText(name, 30);
    const y = (rowCount + 0.5) * GRAPH_ROW_HEIGHT;
    const endX = x + measureMaxWidth([label]) + 16;
    const classes = ["node", tree.isCopy && "copy", omittedNames.includes(name) && "omitted"];
    nodeElements.push(
      createSvg(
        "g",
        { class: classes.filter(Boolean).join(" "), "data-node": tree.node },
        createSvg("title", {}, name),
        createSvg("rect", { x, y: y - 11, width: endX - x, height: 22, rx: 6 }),
        createSvg("text", { x: x + 8, y: y + 4 }, label),
      ),
    );
    maxX = Math.max(maxX, endX);
    if (!tree.children.length) rowCount += 1;
    const edgeLabels = tree.children.map((child) => truncateText(child.label, 24));
    const childX = endX + 34 + measureMaxWidth(edgeLabels);
    tree.children.forEach((child, index) => {
      const childY = (rowCount + 0.5) * GRAPH_ROW_HEIGHT;
      const bend = childY === y ? "" : `H${endX + 8}V${childY - 6}q0 6 6 6`;
      const arrow = child.isReversed ? `M${endX + 12} ${childY}l6 -3v6z` : `M${childX} ${childY}l-6 -3v6z`;
      edgeElements.push(
        createSvg("path", { class: "edge", d: `M${endX} ${y}${bend}H${childX}` }),
        createSvg("path", { class: "arrow", d: arrow }),
        createSvg("text", { x: endX + 21, y: childY - 5 }, createSvg("title", {}, child.label), edgeLabels[index]),
      );
      drawTree(child, childX);
    });
  }

  const drawnEdges = edges.slice(0, MAX_DRAWN_EDGES);
  const isTruncated = drawnEdges.length < edges.length;
  const endpoints = new Set(drawnEdges.flatMap(([head, , tail]) => [head, tail]));
  for (const root of buildSpanningForest(nodes, drawnEdges)) {
    if (!isTruncated || endpoints.has(root.node)) drawTree(root, 1);
  }
  const width = maxX + 2;
  const viewBox = `0 -4 ${width} ${rowCount * GRAPH_ROW_HEIGHT + 4}`;
  // A wide drawing shrinks to 75% before it scrolls.
  const style = `width: clamp(${0.75 * width}px, 100%, ${width}px)`;
  const drawing = createSvg("svg", { class: "graph", viewBox, style }, edgeElements, nodeElements);
  drawing.onpointerover = ({ target }) => {
    const hoveredNode = target.closest(".node")?.dataset.node;
    for (const element of nodeElements) element.classList.toggle("highlighted", element.dataset.node === hoveredNode);
  };
  const truncationNote = isTruncated && `The first ${MAX_DRAWN_EDGES} of ${formatCount(edges.length)} triples.`;
  return createHtml("div", { class: "scroll" }, drawing, truncationNote);
}
