// The first view: the worst findings, and how much of the code the checks could vouch for.

const WORST_SHOWN = 8;

/** @typedef {{label: string, value: number, text?: string, address: string}} Bar */

/**
 * @param {string} title
 * @param {string} address
 * @param {Child[]} lead
 * @param {Bar[]} bars
 * @param {number} more How many bars are left out.
 */
function card(title, address, lead, bars, more = 0) {
  const most = Math.max(...bars.map((bar) => bar.value), 1);
  const drawn = bars.map(({ label, value, text, address }, index) => {
    const bar = link(
      `bar-${title}-${index}`,
      address,
      element("span", {}, label),
      element("span", {}, text ?? digits(value)),
    );
    return fill(bar, { class: "bar", style: `--share: ${(100 * value) / most}%` }, []);
  });
  return element(
    "section",
    { class: "card" },
    element("h2", {}, link(`card-${title}`, address, title)),
    lead,
    drawn,
    more > 0 && element("p", { class: "dim" }, `and ${digits(more)} more`),
  );
}

/**
 * @param {number} total
 * @param {string} remark
 */
function figure(total, remark) {
  return element(
    "p",
    {},
    element("strong", { class: "total" }, digits(total)),
    " ",
    element("span", { class: "dim" }, remark),
  );
}

/** @param {Finding[]} open */
function worstFindings(open) {
  const entries = open.slice(0, WORST_SHOWN).map((finding) => {
    const check = report.checks[finding.check];
    const where = `${placeText(finding.at)} \u00b7 ${check.name} \u00b7 ${finding.confidence} confidence`;
    return element(
      "li",
      {},
      badge(check.class),
      " ",
      findingLink(report.findings.indexOf(finding)),
      element("div", { class: "dim" }, where),
    );
  });
  const none = element("p", {}, `The default checks that ran found nothing${report.has_baseline ? " new" : ""}.`);
  return element(
    "section",
    { class: "card", id: "worst" },
    element("h2", {}, "Fix these first"),
    entries.length ? element("ol", {}, entries) : none,
  );
}

/** @param {Finding[]} open */
function findingCards(open) {
  const only = report.has_baseline ? "new" : null;
  const bars = (/** @type {string} */ facet, /** @type {(finding: Finding) => string} */ keyOf) =>
    tally(open, keyOf).map(([label, value]) => ({
      label,
      value,
      address: addressOf("findings", { [facet]: label, state: only }),
    }));
  const optIn = report.findings.filter((finding) => report.checks[finding.check].opt_in).length;
  const idle = report.checks.filter((check) => check.ran === false).length;
  const states = ["new", "accepted", "fixed"].map((label) => ({
    label,
    value: report.findings.filter((finding) => finding.state === label).length,
    address: addressOf("findings", { state: label, optin: 1 }),
  }));
  const byClass = bars("class", (finding) => report.checks[finding.check].class);
  const byCheck = bars("check", (finding) => report.checks[finding.check].name);
  const byFile = bars("file", (finding) => pathOf(finding.at));
  const checksRun = idle ? `${idle} of the checks did not run.` : "Every check ran.";
  return [
    card(
      only ? "New findings" : "Findings",
      addressOf("findings", { state: only }),
      [figure(open.length, optIn ? `and ${digits(optIn)} from opt-in checks` : "")],
      byClass,
    ),
    report.has_baseline && card("Against the baseline", addressOf("findings"), [], states),
    card("By check", addressOf("checks"), [element("p", { class: "dim" }, checksRun)], byCheck),
    open.length > 0 &&
      card(
        "By file",
        addressOf("findings", { files: 1 }),
        [],
        byFile.slice(0, WORST_SHOWN),
        byFile.length - WORST_SHOWN,
      ),
  ];
}

function kernelCard() {
  const total = report.kernels.length;
  const bars = Object.entries(KERNEL_STATES).map(([state, meaning]) => {
    const value = report.kernels.filter((kernel) => kernel.state === state).length;
    const text = `${digits(value)} (${Math.round((100 * value) / total)}%)`;
    return { label: `${state}: ${meaning}`, value, text, address: addressOf("kernels", { state }) };
  });
  return total > 0 && card("Kernels", addressOf("kernels"), [figure(total, "")], bars);
}

/** @param {Section} section */
function sectionCard({ table, title, total, remark, caption, bars, more }) {
  const lead = [figure(total, remark), bars.length > 0 && element("h3", {}, caption)];
  return card(
    title,
    addressOf(table),
    lead,
    bars.map(({ label, value }) => ({ label, value, address: addressOf(table, { bar: label }) })),
    more,
  );
}

function summaryView() {
  const open = report.findings.filter((finding) => finding.state === "new" && !report.checks[finding.check].opt_in);
  const sections = report.sections.filter(({ table }) => report.tables.some(({ id }) => id === table));
  return [
    report.notices.length > 0 &&
      element(
        "ul",
        { class: "notices" },
        report.notices.map((notice) => element("li", {}, notice)),
      ),
    worstFindings(open),
    element("div", { class: "cards" }, findingCards(open), kernelCard(), sections.map(sectionCard)),
  ];
}
