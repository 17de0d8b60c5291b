// Shows a table's embedded LaTeX or CSV, to copy or download.

/** Returns a panel with the text of a file, a copy button and, outside a frame, a download link. */
function createFilePanel(fileName, text) {
  const textArea = createHtml("textarea", { readonly: "", rows: 10, wrap: "off", "aria-label": fileName }, text);
  const copyButton = createHtml("button", {}, "Copy");
  copyButton.onclick = () => {
    textArea.select();
    // A sandboxed frame has no permission to use `navigator.clipboard`.
    copyButton.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C or ⌘C";
  };
  const href = `data:application/octet-stream,${encodeURIComponent(text)}`;
  const downloadLink = !isInFrame && createHtml("a", { href, download: fileName }, `Download ${fileName}`);
  return createHtml("div", { class: "file-panel" }, textArea, copyButton, downloadLink);
}

/** Makes each format button in `container` open or close the panel of its file. */
function initializeTableFiles(container) {
  const buttons = [...container.querySelectorAll(".format")];
  buttons.forEach((button, index) => {
    button.onclick = () => {
      const wasOpen = button.getAttribute("aria-expanded") === "true";
      container.querySelector(".file-panel")?.remove();
      for (const other of buttons) other.setAttribute("aria-expanded", other === button && !wasOpen);
      if (wasOpen) return;
      const [, fileName, text] = readJson(container)[index];
      container.append(createFilePanel(fileName, text));
    };
  });
}
