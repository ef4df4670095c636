// What every page does: CSRF for htmx, failures, repeats, confirmation, copying and menus.

import { restoreChoices } from "./failures.js";
import { stop } from "./repeats.js";

export const csrfToken = () => document.querySelector("meta[name=csrf-token]")?.content ?? "";

document.addEventListener("htmx:configRequest", (event) => {
  event.detail.headers["X-CSRFToken"] = csrfToken();
});

// After a session has expired, htmx would put the login page inside the current one.
document.addEventListener("htmx:beforeSwap", (event) => {
  if (new URL(event.detail.xhr.responseURL).pathname === "/login/") {
    event.detail.shouldSwap = false;
    location.reload();
  }
});

// While capturing, so that htmx and other scripts never hear of a form that was called off.
document.addEventListener(
  "submit",
  (event) => {
    const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
    if (question && !confirm(question)) stop(event);
  },
  { capture: true },
);

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-submit]")) target.form.requestSubmit();
});

// Back would show the filter that was chosen on leaving, above the list of the one before.
window.addEventListener("pageshow", () => {
  const filters = document.querySelectorAll("[data-submit]");
  setTimeout(() => filters.forEach((filter) => restoreChoices(filter))); // After the browser has refilled them.
});

document.addEventListener("click", async ({ target }) => {
  for (const menu of document.querySelectorAll("details.menu[open]")) {
    if (!menu.contains(target)) menu.open = false;
  }
  if (target.dataset.copy) {
    const field = document.getElementById(target.dataset.copy);
    field.select();
    // The clipboard is closed to plain HTTP on other hosts; the text is at least selected.
    if (navigator.clipboard) {
      await navigator.clipboard.writeText(field.value);
      target.textContent = "Copied";
    }
  }
});

document.addEventListener("keydown", ({ key }) => {
  if (key === "Escape") document.querySelector("details.menu[open]")?.removeAttribute("open");
});
