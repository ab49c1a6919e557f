import js from "@eslint/js";
import globals from "globals";

const asHtml = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe"];

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: "error",
      "no-shadow": "error",
      "prefer-const": "error",
      "no-restricted-syntax": [
        "error",
        ...asHtml.map((name) => ({ selector: `Identifier[name="${name}"]`, message: "Names must stay text: use dom.js." })),
      ],
    },
  },
];
