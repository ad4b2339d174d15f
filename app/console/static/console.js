// Conveniences only: every page works without them.
"use strict";

const REFRESH_MS = 60_000;

document.documentElement.classList.add("script");

const nameKey = (text) => text.normalize("NFKC").toLowerCase().replace(/[^\p{L}\p{M}\p{N}]/gu, "");
const parsed = (html) => new DOMParser().parseFromString(html, "text/html");

document.addEventListener("input", ({ target }) => {
  if (target.dataset.filter) {
    const wanted = nameKey(target.value);
    for (const row of document.querySelectorAll(`${target.dataset.filter} tbody tr`)) {
      const names = (row.dataset.names ?? row.cells[0].textContent).split("|");
      row.hidden = !names.some((name) => nameKey(name).includes(wanted));
    }
  }
});

// A page left open must not pass for the present.
function keepFresh(main) {
  const withoutTokens = (element) => element.innerHTML.replace(/value="\w{16}\.\w{64}"/g, "");
  let shown = withoutTokens(main);
  let touched = false;
  main.addEventListener("input", () => (touched = true));

  async function refresh() {
    let latest = null;
    try {
      const options = { headers: { Accept: "text/html" }, signal: AbortSignal.timeout(30_000) };
      const answer = await fetch(location.href, options);
      if (answer.ok && !answer.redirected) latest = parsed(await answer.text()).querySelector("main");
    } catch {
      // The banner says so.
    }
    document.getElementById("offline").hidden = latest !== null;
    if (latest === null || withoutTokens(latest) === shown) return;
    // Never move a button from under a hand, or drop what was typed.
    const busy = touched || main.contains(document.activeElement) || main.querySelector("form");
    document.getElementById("newer").hidden = !busy;
    if (!busy) {
      shown = withoutTokens(latest);
      main.replaceChildren(...latest.childNodes);
    }
  }

  setInterval(() => document.hidden || refresh(), REFRESH_MS);
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
}

function takePastes(form) {
  const inputs = (row) => [...row.querySelectorAll("input:not([type=hidden])")];
  const everyRow = [...form.querySelectorAll("tbody tr")];
  const visible = () => everyRow.filter((row) => !row.hidden);
  const mark = (input) => input.classList.toggle("changed", input.value !== input.defaultValue);
  const byName = new Map(
    everyRow.flatMap((row) => row.dataset.names.split("|").map((name) => [nameKey(name), row])),
  );

  form.addEventListener("input", ({ target }) => target.closest("td") && mark(target));

  form.addEventListener("keydown", (event) => {
    if (event.target.dataset.filter && event.key === "Enter") event.preventDefault();
    const step = { Enter: 1, ArrowDown: 1, ArrowUp: -1 }[event.key];
    const row = event.target.matches("td input") && event.target.closest("tr");
    if (!step || !row) return;
    event.preventDefault();
    const rows = visible();
    const next = rows[rows.indexOf(row) + step];
    const input = next && inputs(next)[inputs(row).indexOf(event.target)];
    (input ?? (step > 0 ? form.querySelector(".foot button") : event.target)).focus();
    input?.select();
  });

  form.addEventListener("paste", (event) => {
    const text = event.clipboardData.getData("text/plain").replace(/\r?\n$/, "");
    const start = event.target.matches("td input") && event.target.closest("tr");
    if (!start || !/[\t\n]/.test(text)) return;
    event.preventDefault();
    const lines = text.split(/\r?\n/).map((line) => line.split("\t").map((cell) => cell.trim()));
    // With names, order does not matter. Without them, an empty line still takes its row.
    const named = lines.some(([first, ...rest]) => rest.length && byName.has(nameKey(first)));
    const rows = visible().slice(visible().indexOf(start));
    const column = inputs(start).indexOf(event.target);
    const [unplaced, filled] = [[], new Set()];
    let pasted = 0;
    lines.forEach((cells, at) => {
      const row = named ? byName.get(nameKey(cells[0])) : rows[at];
      const values = named ? cells.slice(1) : cells;
      const targets = row && !filled.has(row) ? inputs(row).slice(column) : [];
      filled.add(row);
      if (values.slice(targets.length).some(Boolean)) unplaced.push(cells.join(" "));
      values.slice(0, targets.length).forEach((value, place) => {
        if (!value) return;
        targets[place].value = value;
        mark(targets[place]);
        pasted += 1;
      });
    });
    const left = unplaced.length ? ` ${form.dataset.unplaced} ${unplaced.join("; ")}` : "";
    form.querySelector("[data-said]").textContent = `${form.dataset.pasted} ${pasted}.${left}`;
  });
}

// Sent from here, so that the chosen files stay chosen between the check and the import.
function sendInPlace(form) {
  const said = form.querySelector("[data-said]");
  form.addEventListener("change", () => form.querySelector("[name=store]")?.remove());
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const body = new FormData(form, event.submitter);
    const buttons = form.querySelectorAll("button");
    buttons.forEach((button) => (button.disabled = true));
    said.textContent = form.dataset.waiting;
    try {
      const answer = await fetch(form.action, { method: "POST", body, headers: { Accept: "text/html" } });
      const page = parsed(await answer.text());
      said.textContent = "";
      if (page.getElementById("result")) {
        for (const id of ["options", "result", "imports"]) {
          document.getElementById(id).replaceWith(page.getElementById(id));
        }
        document.getElementById("result").focus();
      } else {
        said.textContent = page.querySelector("main .notice").textContent;
      }
    } catch {
      said.textContent = form.dataset.failed;
    }
    buttons.forEach((button) => (button.disabled = false));
  });
}

document.querySelectorAll("main[data-live]").forEach(keepFresh);
document.querySelectorAll("[data-grid]").forEach(takePastes);
document.querySelectorAll("[data-upload]").forEach(sendInPlace);
