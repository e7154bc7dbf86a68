// The code being written, which the browser keeps for each league, game and team.
"use strict";

class Draft {
  /** A team with no draft takes over the one that was begun before signing in. */
  constructor(prefix, team) {
    this.unsignedKey = prefix;
    this.key = team === null ? prefix : `${prefix}/${team}`;
    if (this.text === null && this.unsigned !== null && this.save(this.unsigned)) localStorage.removeItem(prefix);
  }

  get text() {
    return this.#read(this.key);
  }

  /** A draft from before signing in that the team has not taken over, or null. */
  get unsigned() {
    return this.key === this.unsignedKey ? null : this.#read(this.unsignedKey);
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
