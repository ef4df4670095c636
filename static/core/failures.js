// One banner for every request that fails, and the form's controls put back as they were saved.

let banner = null;

export const OFFLINE = "Shipsight cannot be reached, so nothing was saved. Check the connection and try again.";

/** Show the message until it is closed, or another takes its place. */
export function showFailure(message) {
  hideFailure();
  banner = Object.assign(document.createElement("div"), { className: "notice error failure", role: "alert" });
  const close = Object.assign(document.createElement("button"), { className: "small", textContent: "Close" });
  close.addEventListener("click", hideFailure);
  banner.append(Object.assign(document.createElement("span"), { textContent: message }), close);
  document.body.append(banner);
}

export function hideFailure() {
  banner?.remove();
  banner = null;
}

/** A refusal's problem details, whose `detail` states the cause. A proxy's error page has none. */
export function problemOf(status, body) {
  const unexplained = { status, detail: `The server answered ${status}.` };
  try {
    return { ...unexplained, ...JSON.parse(body) };
  } catch {
    return unexplained;
  }
}

/** Put a control, or a form's, back as the server sent it. Typed text stays, to be sent again. */
export function restoreChoices(element) {
  for (const control of [element, ...element.querySelectorAll("option, input")]) {
    if (control.matches("option")) control.selected = control.defaultSelected;
    else if (control.matches("[type=checkbox], [type=radio]")) control.checked = control.defaultChecked;
  }
}

const isSave = ({ requestConfig }) => requestConfig.verb !== "get";

function fail(detail, message) {
  if (!isSave(detail) && banner?.dataset.from === "save") return; // A poll's failure matters less.
  showFailure(message);
  banner.dataset.from = isSave(detail) ? "save" : "load";
  if (isSave(detail)) restoreChoices(detail.elt.closest("form") ?? detail.elt);
}

for (const name of ["htmx:sendError", "htmx:timeout"]) {
  document.addEventListener(name, ({ detail }) =>
    fail(detail, isSave(detail) ? OFFLINE : "Shipsight cannot be reached, so this page may be out of date."),
  );
}

document.addEventListener("htmx:responseError", ({ detail }) =>
  fail(detail, problemOf(detail.xhr.status, detail.xhr.responseText).detail),
);

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (!detail.isError && (isSave(detail) || banner?.dataset.from === "load")) hideFailure();
});

// Without a network, a server on this machine still answers, so being offline is only a hint.
let isCutOff = false;
async function checkConnection() {
  const answers = () => fetch(import.meta.url, { method: "HEAD", cache: "no-store" }).then(() => true, () => false);
  isCutOff = !navigator.onLine && !(await answers()) && !navigator.onLine;
}
window.addEventListener("offline", checkConnection);
window.addEventListener("online", checkConnection);

// The browser's own error page would take the place of all that was typed.
document.addEventListener("submit", (event) => {
  if (event.defaultPrevented || !isCutOff) return;
  event.preventDefault();
  showFailure(OFFLINE);
});
