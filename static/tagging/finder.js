// Type-ahead over the types' labels and synonyms, with a way to propose a missing word.

const plain = (text) =>
  text.toLowerCase().normalize("NFD").replace(/\p{M}/gu, "").replace(/[^\p{L}\p{N}]+/gu, " ").trim();

/** Lower is better: the whole name, its start, the starts of its words, then anywhere in it. */
function fit(query, name) {
  const [tight, tightName] = [query, name].map((text) => text.replaceAll(" ", ""));
  if (tightName === tight) return 0;
  if (tightName.startsWith(tight)) return 2;
  if (query.split(" ").every((word) => ` ${name}`.includes(` ${word}`))) return 3;
  return tightName.includes(tight) ? 6 : Infinity;
}

function search(types, text) {
  const query = plain(text);
  if (!query) return text.trim() ? [] : types.map((type) => ({ type, note: type.parent }));
  const found = types.flatMap((type) => {
    const names = [type.label, ...type.synonyms];
    const scores = names.map((name, place) => fit(query, plain(name)) * (place ? 2 : 1) + (place ? 0.5 : 0));
    const score = Math.min(...scores);
    const place = scores.indexOf(score);
    return score < Infinity ? [{ type, score, note: place ? names[place] : type.parent }] : [];
  });
  found.sort((a, b) => a.score - b.score || a.type.label.length - b.type.label.length);
  if (query.length > 1 && !(found[0]?.score < 1)) {
    const term = text.trim();
    found.push({ type: { term, label: `Propose “${term}”` }, note: "new term" });
  }
  return found;
}

export class Finder {
  #matches = [];
  #active = -1;

  constructor(input, list, types, { onChoose, onPoint }) {
    Object.assign(this, { input, list, types, onChoose, onPoint });
    input.addEventListener("input", () => this.#open());
    input.addEventListener("click", () => this.#open());
    input.addEventListener("blur", () => this.#close());
    input.addEventListener("keydown", (event) => this.#key(event));
    list.addEventListener("mousedown", (event) => event.preventDefault()); // Keeps the focus.
    list.addEventListener("click", (event) => {
      const place = this.#placeOf(event.target);
      if (place >= 0) this.#choose(place, event.shiftKey || event.target.matches(".more"));
    });
    list.addEventListener("mousemove", ({ target }) => {
      const place = this.#placeOf(target);
      if (place >= 0 && place !== this.#active) this.#point(place);
    });
  }

  clear() {
    this.input.value = "";
    this.input.blur();
    this.#close();
  }

  #placeOf(target) {
    return [...this.list.children].indexOf(target.closest("li"));
  }

  #open() {
    this.#matches = search(this.types, this.input.value);
    this.list.replaceChildren(...this.#matches.map(({ type, note }, place) => {
      const part = (tag, properties) => Object.assign(document.createElement(tag), properties);
      const option = part("li", { id: `match-${place}`, role: "option" });
      option.append(
        part("span", { textContent: type.label }),
        part("small", { textContent: note }),
        part("span", { className: "more", textContent: "+", title: "Add as one of several", ariaHidden: "true" }),
      );
      return option;
    }));
    this.list.hidden = !this.#matches.length;
    this.input.ariaExpanded = String(!this.list.hidden);
    this.list.scrollTop = 0;
    // A slip of the fingers must not propose a term, so that takes a step down to it.
    this.#point(this.input.value.trim() && this.#matches[0]?.type.slug ? 0 : -1);
  }

  #close() {
    this.list.hidden = true;
    this.input.ariaExpanded = "false";
    this.#point(-1);
  }

  #point(place) {
    this.#active = place;
    [...this.list.children].forEach((option, each) => { option.ariaSelected = String(each === place); });
    this.input.removeAttribute("aria-activedescendant");
    if (place < 0) return;
    this.input.setAttribute("aria-activedescendant", `match-${place}`);
    this.list.children[place].scrollIntoView({ block: "nearest" });
    this.onPoint(this.#matches[place].type);
  }

  #choose(place, adds) {
    const { type } = this.#matches[place];
    this.clear();
    this.onChoose(type, adds);
  }

  #key(event) {
    if (event.isComposing) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      if (this.list.hidden) this.#open();
      const count = this.#matches.length;
      if (count) this.#point((Math.max(this.#active, -Math.max(step, 0)) + step + count) % count);
    } else if (event.key === "Enter" && this.#active >= 0) this.#choose(this.#active, event.shiftKey);
    else if (event.key === "Escape") this.clear();
    else return;
    event.preventDefault();
  }
}
