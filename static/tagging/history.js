// Withdraw votes from the list of one's own.

import { $, announce, cast, flush } from "./outbox.js";

for (const card of document.querySelectorAll(".cast")) {
  card.querySelector("button").addEventListener("click", ({ target }) => {
    cast(Number(card.dataset.image), { withdrawn: true }, Number(card.dataset.sequence));
    card.querySelector("strong").textContent = "Withdrawn";
    card.classList.add("withdrawn");
    target.disabled = true;
    announce("Vote withdrawn.");
  });
}

// The list was made before the votes that were waiting in this browser arrived.
const sent = flush();
const wasBehind = $("saving").textContent !== "All saved";
if (await sent && wasBehind && !$("refused").hasChildNodes()) location.reload();
