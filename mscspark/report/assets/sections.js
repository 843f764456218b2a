// The report's sections. Each function gives a section's content; those about one modal give a title too.

const modals = descending(where(tables.totals, { sense: null }), "count").map((row) => row.modal).filter(Boolean);
const groupById = new Map(tables.groups.map((group) => [group.group_id, group]));
const state = {
  modal: modals.includes("must") ? "must" : (modals[0] ?? null),
  sense: null,
  series: 0,
  time: "per_million",
  groups: "per_million",
  association: "log_dice",
};

const INTERVALS = "Intervals are 95% and allow for modals clustering in documents.";
const modalName = () => element("em", {}, state.modal ?? "all modals");
const sensesOf = (modal) => data.senses.map(({ name }) => name).filter((sense) => where(tables.totals, { modal, sense }).length);
const measureOptions = (...names) => names.map((name) => [name, MEASURES[name].name]);
const stateMenu = (label, key, options, section) =>
  menu(label, options, state[key], async (value) => {
    state[key] = value;
    await show(section);
    document.querySelector(`#${section} select[aria-label="${label}"]`).focus();
  });

function senses() {
  if (!modals.length) return [note("No modal verb was found in this corpus.")];
  const point = (row) => ({ row, place: modals.indexOf(row.modal), title: cellName(row) });
  const series = data.senses.map(({ name }) => [name, where(tables.totals, { sense: name }).filter((row) => row.modal).map(point)]);
  const layout = [
    ["Modal", (row) => row.modal],
    ["Sense", (row) => senseLabel(row.sense)],
    ["#Count", (row) => whole(row.count)],
    ["#Per million words", (row) => interval(row, "per_million", decimal)],
    ["#Share", (row) => interval(row, "share", percent)],
  ];
  const rows = modals.flatMap((modal) => where(tables.totals, { modal }));
  return [
    columns(
      bars("Share of each sense", modals, series, "share", { stacked: true }),
      bars("Per million words", modals, series, "per_million", { stacked: true }),
    ),
    folded("The figures, with intervals", note(INTERVALS), table(rows, layout, (row) => showLines(cellName(row), row))),
  ];
}

function groupSeries(groups, place) {
  const counts = where(tables.counts, { modal: state.modal });
  return sensesOf(state.modal).map((sense) => [
    sense,
    groups.map((group, index) => {
      const [row] = where(counts, { group_id: group.group_id, sense });
      return { row, place: place(group, index), title: `${cellName(row)} in ${group.label}` };
    }),
  ]);
}

function time() {
  const timed = tables.groups.filter((group) => group.timed);
  if (!tables.trends.length) return null;
  const names = [...new Map(timed.map((group) => [group.series, group.series_label]))];
  const periods = where(timed, { series: state.series });
  const trends = where(tables.trends, { series: state.series, modal: state.modal, measure: state.time });
  const verdict = (row) => (row.p === null ? "too little data" : row.p >= 0.05 ? "no clear trend" : row.ratio < 1 ? "falling" : "rising");
  const layout = [
    ["Sense", (row) => senseLabel(row.sense)],
    ["Trend", verdict],
    [`#Change in ${state.time === "share" ? "odds" : "rate"} per ${data.time.step}`, (row) => interval(row, "ratio", change)],
    ["#p", (row) => chance(row.p)],
    ["#Count", (row) => whole(row.count)],
  ];
  const title = [`${MEASURES[state.time].name}: ${state.modal ?? "all modals"}`, periods[0].series_label].filter(Boolean);
  return [
    [modalName(), " over time"],
    controls(
      stateMenu("Show", "time", measureOptions("per_million", "share"), "time"),
      names.length > 1 && stateMenu("In", "series", names, "time"),
    ),
    timeline(title.join(" in "), groupSeries(periods, (group) => group.time), state.time),
    periods.length < periods[0].periods && note(`The ${periods.length} largest of ${whole(periods[0].periods)} periods are drawn. The trend uses all.`),
    table(trends, layout),
    note(INTERVALS, " A trend is one steady rate of change fitted to the whole span, so check it against the chart."),
  ];
}

function groups() {
  if (!modals.length) return null;
  if (!data.by.length) {
    const hint = data.metadata.length ? ` These documents have ${data.metadata.join(", ")}.` : "";
    return ["Groups and trends", note("Add ", element("code", {}, "--by COLUMN"), " to compare groups or follow change over time.", hint)];
  }
  const compared = tables.groups.filter((group) => group.compared);
  const label = (row) => groupById.get(row.group_id).label;
  const key = where(tables.keyness, { modal: state.modal }).filter((row) => row.sense && row.log_ratio !== null);
  const layout = [
    ["Group", label],
    ["Sense", (row) => senseLabel(row.sense)],
    ["#Log ratio", (row) => interval(row, "log_ratio", (value) => fixed(value, 1))],
    ["#G²", (row) => whole(row.log_likelihood)],
    ["#q", (row) => chance(row.q)],
  ];
  const choose = (row) =>
    showLines(`${cellName(row)} in ${label(row)}`, where(tables.counts, { group_id: row.group_id, modal: row.modal, sense: row.sense })[0]);
  const title = `${MEASURES[state.groups].name}: ${state.modal ?? "all modals"}`;
  return [
    [modalName(), ` by ${data.by.map((text) => text.replace(/:(month|year|[\d.]+)$/, "")).join(" and ")}`],
    compared.length < data.group_count && note(`The ${compared.length} largest of ${whole(data.group_count)} groups, by words. The statistics tables hold them all.`),
    controls(stateMenu("Show", "groups", measureOptions("per_million", "share"), "groups")),
    columns(
      bars(title, compared.map((group) => group.label), groupSeries(compared, (_, index) => index), state.groups, { intervals: true }),
      key.length && [
        heading("Where it stands out"),
        note("Each group against all the others. A log ratio of 1 is twice their rate, and −1 half. q is the false discovery rate."),
        table(descending(key, "log_likelihood").slice(0, data.top), layout, choose),
        note(INTERVALS),
      ] || [],
    ),
  ];
}

const wordTitle = (row) => `${cellName(row)} with the ${row.role} “${row.word}”`;

function collocates(role) {
  const found = where(tables.collocates, { modal: state.modal, sense: state.sense, role });
  const rows = descending(found, state.association).slice(0, data.top);
  if (!rows.length) return note(`No ${role} occurs ${data.min_count} times or more here. --min-count sets that floor.`);
  const points = rows.map((row, place) => ({ row, place, title: wordTitle(row) }));
  const title = `${role === "verb" ? "Verbs" : "Subjects"} of ${cellName(state)}: ${MEASURES[state.association].name}`;
  return bars(title, rows.map((row) => row.word), [[state.sense, points]], state.association);
}

function distinctive(sense) {
  // 3.84 is the 5% point of G².
  const rows = where(tables.distinctive, { modal: state.modal, sense }).filter((row) => row.log_likelihood > 3.84);
  const button = (row) =>
    element("button", { className: row.role, title: `${percent(row.share)} ${sense}`, onclick: () => showLines(wordTitle(row), row) }, row.word);
  const list = (role) => element("div", { className: "words" }, where(rows, { role }).slice(0, 8).map(button));
  return rows.length ? [senseLabel(sense), list("subject"), list("verb")] : [];
}

function company() {
  if (!state.modal) return modals.length ? ["Subjects and verbs", note("Choose one modal to see its subjects and verbs.")] : null;
  const pairs = where(tables.pairs, { modal: state.modal }).filter((row) => !state.sense || row.sense === state.sense);
  const phrase = (row) => `${row.subject} ${row.modal}${row.negated ? " not" : ""} ${row.verb}${row.voice === "passive" ? " (passive)" : ""}`;
  const layout = [
    ["Clause", phrase],
    ["Sense", (row) => senseLabel(row.sense)],
    ["#Count", (row) => whole(row.count)],
    ["#Documents", (row) => whole(row.documents)],
  ];
  const apart = sensesOf(state.modal).flatMap(distinctive);
  return [
    ["The subjects and verbs of ", modalName()],
    controls(
      stateMenu("Sense", "sense", [[null, "all senses"], ...sensesOf(state.modal).map((sense) => [sense, sense])], "company"),
      stateMenu("Ranked by", "association", measureOptions("log_dice", "mi", "log_likelihood", "t_score"), "company"),
    ),
    columns(collocates("subject"), collocates("verb")),
    columns(
      pairs.length ? [heading(`Who ${state.modal} do what`), table(descending(pairs, "count").slice(0, data.top), layout, (row) => showLines(phrase(row), row))] : [],
      apart.length ? [heading("What sets each sense apart"), note("Subjects, then verbs, that favour it over the other senses."), apart] : [],
    ),
  ];
}

function diagram() {
  const svg = data.diagrams[state.modal];
  if (!svg) return state.modal && note(data.no_diagram);
  const source = `data:image/svg+xml,${encodeURIComponent(svg)}`;
  return folded(
    `The FCA diagram of ${state.modal}`,
    note("Learnt from the model's training items. Each node adds attributes to those above it. ", element("a", { href: source, download: `${state.modal}.svg` }, "Save SVG")),
    element("img", { src: source, alt: `The attribute diagram of ${state.modal}` }),
  );
}

function models() {
  const rows = state.modal ? where(tables.agreement, { modal: state.modal }) : tables.agreement;
  if (!rows.length) return null;
  const answered = rows.filter((row) => row.fca_sense !== null);
  const differing = answered.filter((row) => row.fca_sense !== row.sense);
  const layout = [
    ["Modal", (row) => row.modal],
    ["SVM", (row) => senseLabel(row.sense)],
    ["FCA", (row) => senseLabel(row.fca_sense)],
    ["#Count", (row) => whole(row.count)],
    ["#Share", (row) => percent(row.count / sum(rows))],
  ];
  const agreement = answered.length
    ? `FCA names a sense for ${percent(sum(answered) / sum(rows))} of them, and agrees in ${percent(1 - sum(differing) / sum(answered))} of those.`
    : "FCA names a sense for none of them.";
  return [
    ["Where SVM and FCA disagree on ", modalName()],
    note("This report counts the senses that the SVM gives to occurrences. ", agreement),
    differing.length > 0 && table(differing.slice(0, data.top), layout, (row) => showLines(`${cellName(row)} that FCA calls ${row.fca_sense}`, row)),
    diagram(),
  ];
}

function accuracy() {
  const measured = [
    ["Measured on", (row) => String(row.data)],
    ["#Items", (row) => whole(row.items)],
    ["#Accuracy", (row) => percent(row.accuracy)],
    ["#Macro-F1", (row) => percent(row.macro_f1)],
  ];
  const corrected = [
    ["Modal", (row) => row.modal ?? "all those checked"],
    ["Sense", (row) => senseLabel(row.sense)],
    ["#Lines checked", (row) => whole(row.checked)],
    ["#The model's share", (row) => percent(row.model_share)],
    ["#Corrected share (95% interval)", (row) => interval(row, "share", percent)],
  ];
  return [
    note(`Senses come from the model “${data.model.name}”. The intervals above do not allow for its errors, which may be commoner in text unlike that below.`),
    data.accuracy.length ? table(data.accuracy, measured) : note("Its card holds no measured accuracy."),
    tables.corrected.length
      ? [heading("Shares corrected by the lines that were checked by hand"), table(tables.corrected, corrected)]
      : note("To correct the shares for this corpus, fill in a sheet from ", element("code", {}, "mscspark sample"), " and give it to ", element("code", {}, "mscspark stats --checked"), "."),
  ];
}

function skipped() {
  if (!data.skipped) return [note("Nothing: every file and record was read.")];
  const records = [["File", (row) => row.path], ["#Record", (row) => whole(row.record)], ["Reason", (row) => row.reason]];
  return [
    note(`Files or records left out of every figure above: ${whole(data.skipped)}. The table “skipped” lists them all.`),
    table(tables.reasons, [["Reason", (row) => row.reason], ["#Count", (row) => whole(row.count)]]),
    folded(`The first ${tables.skipped.length}`, table(tables.skipped, records)),
  ];
}

const ABOUT_ONE_MODAL = { time, groups, company, models };

function fill(id, content) {
  const holder = document.querySelector(`#${id} .content`);
  holder.querySelectorAll(".plot").forEach((plot) => Plotly.purge(plot));
  holder.replaceChildren(element("div", {}, content));
}

/** Redraw sections without moving the page under the reader. */
async function show(...ids) {
  const main = document.querySelector("main");
  const scrolled = scrollY;
  main.style.minHeight = `${main.offsetHeight}px`;
  for (const id of ids) {
    const [title, ...content] = ABOUT_ONE_MODAL[id]() ?? [];
    document.getElementById(id).hidden = !title;
    document.querySelector(`#${id} h2`).replaceChildren(element("span", {}, title));
    fill(id, content);
  }
  await drawCharts();
  main.style.minHeight = "";
  scrollTo(scrollX, scrolled);
}

function chooseModal(modal) {
  Object.assign(state, { modal, sense: null });
  buttons.forEach((button, choice) => (button.ariaPressed = choice === modal));
  return show(...Object.keys(ABOUT_ONE_MODAL));
}

const buttons = new Map([...modals, null].map((modal) => [modal, element("button", { onclick: () => chooseModal(modal) }, modal ?? "all modals")]));
const facts = { documents: data.documents, words: data.words, modals: data.modals, "modals per million": data.words ? (1e6 * data.modals) / data.words : null };
document.getElementById("facts").append(
  ...Object.entries(facts).map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, whole(value)))),
);
Object.assign(document.getElementById("modals"), { hidden: !modals.length }).append(...buttons.values());
document.querySelector("footer").append(`Made by mscspark ${data.version} with model ${data.model.fingerprint}. Charts by Plotly.js.`);
for (const [id, content] of Object.entries({ senses, accuracy, skipped })) fill(id, content());
chooseModal(state.modal).then(() => (document.body.dataset.ready = "true"));
