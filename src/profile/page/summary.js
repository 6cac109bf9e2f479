// @ts-check
// The top of the page: what was recorded, where the time went, and the findings.
"use strict";

const ACTIVITY_MEANINGS = {
  kernels: "page_activity_kernels",
  copies: "page_activity_copies",
  graphs: "page_activity_graphs",
  api: "page_activity_api",
  idle: "page_activity_idle",
};

const SEVERITY_NAMES = { error: "page_error", warning: "page_warning", note: "page_note" };

/** @param {Profile} profile */
function showHeading(profile) {
  document.title = `${profile.title} · ${say("page_title")}`;
  byId("title").textContent = profile.title;
  const gpus = [...new Set(profile.gpus)].filter(Boolean).map((name) => {
    const count = profile.gpus.filter((other) => other === name).length;
    return count > 1 ? `${count} × ${name}` : name;
  });
  const length = profile.span_ns ? say("page_length", { time: formatTime(profile.span_ns) }) : "";
  const plain = [profile.format, ...gpus, length];
  const notable = [
    profile.selection && say("page_only", { selection: profile.selection }),
    profile.compared_with && say("page_compared_with", { name: profile.compared_with }),
  ];
  for (const fact of plain) if (fact) byId("facts").append(element("li", {}, fact));
  for (const fact of notable) if (fact) byId("facts").append(element("li", { class: "notable" }, fact));
}

/**
 * @param {Activity} activity
 * @param {number} fullBar The time that fills a bar.
 */
function activityItem(activity, fullBar) {
  const { id, label, ns, calls, share, before_ns: before } = activity;
  const howMany = calls === null ? "" : say("page_calls", { count: calls });
  const meaning = [howMany, say(ACTIVITY_MEANINGS[id])].filter(Boolean).join(" · ");
  const item = element(
    "li",
    { class: id },
    element("span", { class: "what" }, element("strong", {}, label), " ", element("span", { class: "quiet" }, meaning)),
    element("strong", { class: "figure" }, formatTime(ns)),
    element("span", { class: "figure quiet" }, share === null ? "" : formatPercent(100 * share)),
    meter(before === null && share !== null ? share : ns / fullBar),
  );
  if (before !== null) {
    const change = before > 0 ? describeChange((100 * (ns - before)) / before) : null;
    const verdict = change && element("strong", { class: change.tone }, change.text);
    item.append(
      meter(before / fullBar, "before"),
      element("span", { class: "was quiet" }, say("page_was", { time: formatTime(before) }), " ", verdict),
    );
  }
  return item;
}

/** @param {Profile} profile */
function showOverview({ overview, span_ns: span }) {
  // A lone bar with nothing to measure it against says nothing.
  byId("overview").hidden = overview.length < 2 && overview.every((only) => (only.share ?? only.before_ns) === null);
  const fullBar = Math.max(1, span ?? 0, ...overview.flatMap((activity) => [activity.ns, activity.before_ns ?? 0]));
  byId("overview-list").append(...overview.map((activity) => activityItem(activity, fullBar)));
  if (!span) return;
  // With several GPUs, a time is their sum and its share is their mean.
  const gpus = Math.max(1, ...overview.map(({ ns, share }) => (share ? Math.round(ns / (share * span)) : 1)));
  const note = gpus > 1 ? "page_shares_of_gpus" : "page_shares";
  byId("overview-note").textContent = say(note, { time: formatTime(span), gpus });
}

/**
 * Sets what stands between backticks as code.
 * @param {string} text
 */
function withCode(text) {
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? element("code", {}, part) : part));
}

/**
 * @param {Finding} finding
 * @param {number} position
 */
function findingItem({ severity, summary, evidence, fix }, position) {
  /** @type {(lines: string[]) => HTMLElement[]} */
  const paragraphs = (lines) => lines.map((line) => element("p", {}, ...withCode(line)));
  const advice = element("h3", {}, say("page_what_to_try"));
  const item = element(
    "details",
    { class: `finding ${severity}` },
    element(
      "summary",
      {},
      element("span", { class: "badge" }, say(SEVERITY_NAMES[severity])),
      element("span", {}, ...withCode(summary)),
      icon("right"),
    ),
    element("div", { class: "evidence quiet" }, ...paragraphs(evidence)),
    fix.length ? element("div", { class: "fix" }, advice, ...paragraphs(fix)) : null,
  );
  item.open = position === 0 || severity === "error";
  return item;
}

/** @param {Finding[]} findings */
function showFindings(findings) {
  const list = byId("findings-list");
  list.append(...findings.map(findingItem));
  if (findings.length === 0) {
    list.append(element("p", { class: "quiet" }, say("page_no_findings")));
  }
}
