// Elements are built here, and never from HTML, so that a name stays text whatever it holds.

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, properties);
  return fill(element, ...children);
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...Child} children
 */
export function draw(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return fill(element, ...children);
}

/**
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {...Child} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flatMap((child) => child || []));
  return parent;
}

/**
 * One of the elements in index.html.
 * @template {Element} [Kind=HTMLElement]
 * @param {string} id
 * @param {new () => Kind} [kind]
 */
export function byId(id, kind) {
  /** @type {Element | null} */
  const element = document.querySelector(`#${id}`);
  if (!(element instanceof (kind ?? Element))) throw new Error(`the page has no ${id}`);
  return /** @type {Kind} */ (element);
}

/** @param {string} name */
export const icon = (name) => draw("svg", { "aria-hidden": "true" }, draw("use", { href: `icons.svg#${name}` }));

/** A name within a sentence. One in Arabic or Hebrew does not reorder its neighbours. @param {string} name */
export const named = (name) => make("bdi", {}, name);

/** @param {...Child} children */
export const hint = (...children) => make("p", { className: "hint" }, ...children);

/** @param {...Child} children */
export const row = (...children) => make("div", { className: "row" }, ...children);

/** @param {...Child} children */
export const stack = (...children) => make("div", { className: "stack" }, ...children);

/** @param {...Child} children */
export const notice = (...children) =>
  make("div", { className: "notice" }, icon("warning"), make("div", {}, ...children));

/** The server's own words, which are not meant for an operator. @param {string} message */
export const forEngineers = (message) => make("details", {}, make("summary", {}, "Details for your engineer"), message);

/**
 * It ignores taps until its action has ended.
 * @param {string} className
 * @param {() => unknown} action
 * @param {...Child} children
 */
export function button(className, action, ...children) {
  const element = make("button", { className, type: "button" }, ...children);
  element.onclick = async () => {
    if (element.ariaBusy === "true") return;
    element.ariaBusy = "true";
    try {
      await action();
    } finally {
      element.ariaBusy = null;
    }
  };
  return element;
}

/**
 * @param {string} symbol
 * @param {string} label
 * @param {() => unknown} action
 */
export function iconButton(symbol, label, action, className = "round quiet") {
  return Object.assign(button(className, action, icon(symbol)), { ariaLabel: label, title: label });
}

/**
 * A box for a name, with the button that Enter presses too.
 * @param {string} label
 * @param {string} verb
 * @param {(name: string) => unknown} action
 */
export function nameField(label, verb, action, className = "primary") {
  const input = nameInput(label);
  const submit = button(className, () => (input.value.trim() ? action(input.value.trim()) : input.focus()), verb);
  input.onkeydown = (event) => {
    if (event.key === "Enter" && !event.isComposing) submit.click();
  };
  return { input, element: row(input, submit) };
}

/** @param {string} label */
export function nameInput(label) {
  const plain = { autocapitalize: "none", spellcheck: false, maxLength: 200 };
  return make("input", { type: "text", ariaLabel: label, placeholder: label, autocomplete: "off", ...plain });
}
