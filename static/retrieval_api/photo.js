// The three ways to give the page a photo: choose, drop anywhere, and paste.

export function onPhoto(input, overlay, fail, use) {
  function take(files) {
    const most = Number(input.dataset.mostBytes);
    if (files.length > 1) fail("Search with one photo at a time. For several, use Classify many.");
    else if (files[0]?.size > most) fail(`The photo is larger than the limit of ${most / 2 ** 20} MB.`);
    else if (files.length) use(files[0]);
  }

  input.addEventListener("change", () => {
    take([...input.files]);
    input.value = ""; // So that the same file can be chosen again.
  });

  document.addEventListener("paste", (event) => {
    const { files, types } = event.clipboardData;
    // Office programs copy a picture of the text along with the text.
    const isText = types.includes("text/plain") && types.some((type) => ["text/html", "text/rtf"].includes(type));
    if (!files.length || (isText && event.target.matches("input"))) return;
    event.preventDefault();
    take(files);
  });

  document.addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    overlay.hidden = false;
  });
  overlay.addEventListener("dragleave", () => (overlay.hidden = true));
  document.addEventListener("drop", (event) => {
    overlay.hidden = true;
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    take(event.dataTransfer.files);
  });
}
