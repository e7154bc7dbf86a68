// What the editor takes from CodeMirror. The bundle offers it as the global `CodeMirror`.
export { basicSetup } from "codemirror";
export { acceptCompletion } from "@codemirror/autocomplete";
export { indentWithTab } from "@codemirror/commands";
export { python, pythonLanguage } from "@codemirror/lang-python";
export { HighlightStyle, indentUnit, syntaxHighlighting } from "@codemirror/language";
export { setDiagnostics } from "@codemirror/lint";
export { EditorState, Prec } from "@codemirror/state";
export { EditorView, keymap } from "@codemirror/view";
export { tags } from "@lezer/highlight";
