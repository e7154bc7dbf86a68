// CodeMirror, set up for a bot. It shows the draft, or other code that can only be read.
"use strict";

const NOTE_NAMES = [
  ["note", "(text)", "Shows a line of text at this step."],
  ["draw", "(shape)", "Draws a Circle, Rect, Line, Polygon or Text on the field at this step."],
  ["plot", "(name, number)", "Adds this step's point to a curve."],
  ["Circle", "(x, y, radius, colour)", "A shape for draw."],
  ["Rect", "(x, y, width, height, colour)", "A shape for draw."],
  ["Line", "(points, width, colour)", "A shape for draw."],
  ["Polygon", "(points, colour)", "A shape for draw."],
  ["Text", "(x, y, text, height, colour)", "A shape for draw."],
].map(([label, detail, info]) => ({ label, detail, info: `${info} Import it from simplerace.` }));

class CodeBox {
  #view;
  #extensions;
  #draftAside = null; // the draft with its undo history, while other code is shown
  #onEdit;

  /** `names` are the sensors and actions to complete, each with a `label` and an `info`. */
  constructor(parent, text, { nonce, names, onEdit, onRun }) {
    const { EditorView, HighlightStyle, Prec, keymap, tags } = CodeMirror;
    const colours = HighlightStyle.define([
      { tag: tags.keyword, class: "keyword" },
      { tag: tags.string, class: "string" },
      { tag: tags.comment, class: "comment" },
      { tag: [tags.number, tags.bool, tags.null], class: "constant" },
      { tag: [tags.function(tags.definition(tags.variableName)), tags.definition(tags.className)], class: "defined" },
    ]);
    const run = () => (onRun(), true);
    this.#onEdit = onEdit;
    this.#extensions = [
      CodeMirror.basicSetup,
      CodeMirror.python(),
      CodeMirror.pythonLanguage.data.of({ autocomplete: (context) => completeNames(context, names) }),
      CodeMirror.indentUnit.of("    "),
      CodeMirror.syntaxHighlighting(colours),
      Prec.high(keymap.of([{ key: "Mod-Enter", run }, { key: "Tab", run: CodeMirror.acceptCompletion }, CodeMirror.indentWithTab])),
      EditorView.lineWrapping,
      EditorView.cspNonce.of(nonce),
      EditorView.contentAttributes.of({ "aria-label": "Your bot's code" }),
      EditorView.updateListener.of(({ docChanged }) => docChanged && this.#onEdit(this.text)),
    ];
    this.#view = new EditorView({ parent, doc: text, extensions: this.#extensions });
  }

  get text() {
    return this.#view.state.doc.toString();
  }

  showOther(text) {
    const { EditorState } = CodeMirror;
    this.#draftAside ??= this.#view.state;
    this.#view.setState(EditorState.create({ doc: text, extensions: [this.#extensions, EditorState.readOnly.of(true)] }));
  }

  showDraft() {
    if (this.#draftAside) this.#view.setState(this.#draftAside);
    this.#draftAside = null;
  }

  /** Replaces the draft's text, in a way that can be undone. It does not call `onEdit`. */
  replaceDraft(text) {
    const before = this.#draftAside ?? this.#view.state;
    const { state } = before.update({ changes: { from: 0, to: before.doc.length, insert: text } });
    if (this.#draftAside) this.#draftAside = state;
    else this.#view.setState(state);
  }

  insert(text) {
    if (this.#draftAside) return;
    this.#view.dispatch(this.#view.state.replaceSelection(text), { scrollIntoView: true });
    this.#view.focus();
  }

  goToLine(number) {
    this.#view.dispatch({ selection: { anchor: this.#line(number).to }, scrollIntoView: true });
    this.#view.focus();
  }

  /** Underlines an error's line. With no error, it removes the mark. */
  mark(error) {
    const marks = [];
    if (error?.line) {
      const { from, to, text } = this.#line(error.line);
      marks.push({ from: from + Math.max(text.search(/\S/), 0), to, severity: "error", message: String(error.message) });
    }
    this.#view.dispatch(CodeMirror.setDiagnostics(this.#view.state, marks));
  }

  #line(number) {
    const { doc } = this.#view.state;
    return doc.line(Math.max(1, Math.min(Math.floor(number) || 1, doc.lines)));
  }
}

/** Offers the sensors after `s.`, the actions inside `Action(`, and elsewhere what makes notes. */
function completeNames(context, { sensors, actions }) {
  const { from } = context.matchBefore(/\w*/);
  const before = context.state.sliceDoc(Math.max(0, from - 500), from);
  if (/\b(s|sensors)\.$/.test(before)) return { from, options: sensors, validFor: /^\w*$/ };
  if (/\bAction\(([^)]*,\s*(#.*\s*)?|\s*)$/.test(before)) return { from, options: actions, validFor: /^\w*$/ };
  const isInCode = !/#.*$/.test(before) && !/(?<!\bsimplerace)\.$/.test(before);
  return isInCode && (from < context.pos || context.explicit) ? { from, options: NOTE_NAMES, validFor: /^\w*$/ } : null;
}
