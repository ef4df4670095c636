import { send } from "../core/send.js";
import { tar } from "./tar.js";

const ARCHIVE = /^[^/]*\.(zip|tar|tgz|tar\.(gz|bz2|xz))$/i;
const MOST_ARCHIVES = 99;
const byId = (id) => document.getElementById(id);
const form = byId("upload");
const zone = form.querySelector(".dropzone");
const chosen = new Map();
let isSending = false;

function fail(message) {
  Object.assign(byId("failure"), { textContent: message, hidden: !message });
}

function show() {
  const bytes = [...chosen.values()].reduce((sum, file) => sum + file.size, 0);
  const most = Number(form.dataset.mostBytes);
  const files = `${chosen.size.toLocaleString()} ${chosen.size === 1 ? "file" : "files"}`;
  byId("chosen").textContent = chosen.size ? `${files}, ${(bytes / 2 ** 20).toFixed(1)} MB` : "Nothing chosen yet";
  byId("clear").hidden = !chosen.size;
  byId("send").disabled = isSending || !chosen.size || bytes > most;
  fail(bytes > most ? `One upload takes ${most / 2 ** 30} GB. Send these in parts.` : "");
}

function add(path, file) {
  // Two cameras both have an IMG_0001.JPG, and neither may be lost.
  const isSame = (other) => other.size === file.size && other.lastModified === file.lastModified;
  let free = path;
  for (let copy = 2; chosen.has(free) && !isSame(chosen.get(free)); copy += 1) {
    free = path.replace(/(\.[^./]*)?$/, ` (${copy})$1`);
  }
  chosen.set(free, file);
}

async function addEntry(entry) {
  if (entry.isFile) return add(entry.fullPath.slice(1), await new Promise((...ends) => entry.file(...ends)));
  const reader = entry.createReader();
  for (let entries; (entries = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    await Promise.all(entries.map(addEntry));
  }
}

for (const button of form.querySelectorAll("[data-opens]")) {
  const input = byId(button.dataset.opens);
  button.addEventListener("click", () => input.click());
  input.addEventListener("change", () => {
    for (const file of input.files) add(file.webkitRelativePath || file.name, file);
    input.value = "";
    show();
  });
}

byId("clear").addEventListener("click", () => {
  chosen.clear();
  show();
});

document.addEventListener("dragover", (event) => {
  event.preventDefault();
  zone.classList.add("over");
});
document.addEventListener("dragleave", () => zone.classList.remove("over"));
document.addEventListener("drop", async (event) => {
  event.preventDefault();
  zone.classList.remove("over");
  const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
  const adding = items.map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry ? addEntry(entry) : add(item.getAsFile().name, item.getAsFile());
  });
  await Promise.all(adding).then(show, (error) => fail(`A dropped file cannot be read: ${error.message}`));
});

function setSending(value) {
  isSending = value;
  byId("sending").hidden = !value;
  show();
}

/** The browser refuses a file that has changed since it was chosen, and calls it a network error. */
async function dropChanged() {
  const changed = [];
  for (const [path, file] of chosen) await file.slice(0, 1).arrayBuffer().catch(() => changed.push(path));
  for (const path of changed) chosen.delete(path);
  return changed.length ? `Changed or removed since you chose it: ${changed.slice(0, 5).join(", ")}. Choose it again.` : "";
}

window.addEventListener("beforeunload", (event) => isSending && event.preventDefault());

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (isSending || !chosen.size) return;
  const body = new FormData(form);
  const loose = new Map([...chosen].sort(([a], [b]) => a.localeCompare(b)));
  for (const [path, file] of [...loose].filter(([path]) => ARCHIVE.test(path)).slice(0, MOST_ARCHIVES)) {
    body.append("file", file, path);
    loose.delete(path);
  }
  if (loose.size) {
    const [first] = loose.keys();
    const folder = first.includes("/") ? first.split("/")[0] : "";
    const isOneFolder = folder && [...loose.keys()].every((path) => path.startsWith(`${folder}/`));
    // As with the command, names are relative to the folder that was chosen.
    const named = isOneFolder ? [...loose].map(([path, file]) => [path.slice(folder.length + 1), file]) : loose;
    body.append("file", tar(named), `${isOneFolder ? folder : "upload"}.tar`);
  }
  setSending(true);
  try {
    const job = await send(form.action, body, byId("sending"));
    chosen.clear(); // Neither a second click nor Back sends them again.
    setSending(false);
    location.assign(`${form.dataset.next ?? "/jobs/"}${job.id}/`);
  } catch (error) {
    const message = (await dropChanged()) || error.message;
    setSending(false);
    fail(message);
  }
});
