// @ts-check
// The page's sentences. They are the entries of messages/profile.toml whose ids start with "page".
"use strict";

/** @type {Profile["messages"]} Filled in when the page starts. */
const MESSAGES = {};

/**
 * Words a message. `count`, if it is a number, chooses between the singular and the plural.
 * @param {string} id
 * @param {Record<string, string | number>} [values] What stands for each {name} in the message.
 */
function say(id, values = {}) {
  const forms = MESSAGES[id];
  const pattern = forms[values.count === 1 ? 0 : forms.length - 1];
  return pattern.replace(/\{(\w+)\}/g, (mark, name) => {
    const value = values[name] ?? mark;
    return typeof value === "number" ? formatCount(value) : value;
  });
}
