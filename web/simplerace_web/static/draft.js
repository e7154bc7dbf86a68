// The code being written, which the browser keeps for each league, game and team.
"use strict";

class Draft {
  constructor(prefix, team) {
    this.key = team === null ? prefix : `${prefix}/${team}`;
    this.unsignedKey = `${this.key}/unsigned`;
    try {
      if (team === null) sessionStorage.setItem(prefix, "shown");
      else this.#takeOver(prefix);
    } catch {
      // The storage is full or turned off, and the draft stays where it is.
    }
  }

  /** Gives the team the draft from before signing in, but only if this tab showed it: another may be a stranger's. */
  #takeOver(prefix) {
    const text = sessionStorage.getItem(prefix) && localStorage.getItem(prefix);
    if (text) {
      localStorage.setItem(this.text === null ? this.key : this.unsignedKey, text);
      localStorage.removeItem(prefix);
    }
    sessionStorage.removeItem(prefix);
  }

  get text() {
    return this.#read(this.key);
  }

  /** A draft from before signing in that came when the team had one already, or null. */
  get unsigned() {
    return this.#read(this.unsignedKey);
  }

  /** Returns whether it was kept. A browser's storage may be full, or turned off. */
  save(text) {
    try {
      localStorage.setItem(this.key, text);
      return true;
    } catch {
      return false;
    }
  }

  onChangeInOtherTab(listener) {
    addEventListener("storage", ({ key, newValue }) => key === this.key && newValue !== null && listener(newValue));
  }

  #read(key) {
    try {
      return localStorage.getItem(key);
    } catch {
      return null;
    }
  }
}
