// Reviewing with the keyboard alone.

import { byId, LABELS } from "./elements.js";
import { currentHandle, move } from "./list.js";
import { setLabel, withdraw } from "./review.js";

// The focus goes to the claim first, so that it is in view and the next one can follow it.
const onCurrent = (act) => () => {
  const handle = currentHandle();
  if (!handle) return;
  if (!handle.panel.contains(document.activeElement)) handle.control.focus();
  act(handle);
};

function press(control) {
  control?.focus();
  control?.click();
}

const KEYS = {
  j: () => move(1),
  k: () => move(-1),
  ...Object.fromEntries(
    LABELS.map((label, i) => [i + 1, onCurrent(({ claim }) => setLabel(claim, label))]),
  ),
  0: onCurrent(({ claim }) => withdraw(claim)),
  w: onCurrent(({ panel }) => press(panel.querySelector(".mark-words"))),
  g: onCurrent(({ panel }) => press(panel.querySelector(".graph-fold > summary"))),
  "/": () => byId("search").focus(),
};

// Whatever takes the focus is scrolled clear of the bars that stay in the window.
function keepClearOf(id, property) {
  new ResizeObserver(() => {
    document.documentElement.style.setProperty(property, `${byId(id).offsetHeight}px`);
  }).observe(byId(id));
  document.documentElement.style.setProperty(property, `${byId(id).offsetHeight}px`);
}

export function startKeys() {
  keepClearOf("toolbar", "--toolbar");
  keepClearOf("messages", "--messages");
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (!byId("use-keys").checked) return;
    const key = event.key.toLowerCase();
    const act = event.target === byId("search") ? key === "enter" && KEYS.j : KEYS[key];
    // A key that is held down may move, but must not label claim after claim.
    if (!act || (event.repeat && !"jk".includes(key))) return;
    event.preventDefault();
    act();
  });
}
