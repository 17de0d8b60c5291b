// Initialises the page.

/** Creates an article's example browser and gate viewer, each of which follows the other's graph. */
function initializeArticle(article) {
  const examplesSection = article.querySelector(".examples");
  const gatesSection = article.querySelector(".gates");
  const gateViewer = gatesSection && new GateViewer(gatesSection);
  if (!examplesSection) return;
  const exampleBrowser = new ExampleBrowser(examplesSection, {
    gatesId: gatesSection?.id,
    onSelect: (number, systemName) => gateViewer?.followExample(number, systemName),
  });
  if (gateViewer) gateViewer.onSelect = (number) => exampleBrowser.selectGraph(number);
}

/** Scrolls to the target of a clicked link, because a sandboxed frame does not follow even these. */
function scrollToLinkTarget(event) {
  const link = event.target.closest('a[href^="#"]');
  if (!link) return;
  event.preventDefault();
  document.querySelector(link.getAttribute("href")).scrollIntoView();
}

document.querySelectorAll("article").forEach(initializeArticle);
document.querySelectorAll(".table-files").forEach(initializeTableFiles);
if (isInFrame) document.addEventListener("click", scrollToLinkTarget);
