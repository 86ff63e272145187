// Sorts and filters the rows. Without this, the page lists them all in order of score.
(() => {
  const table = document.querySelector("table");
  if (!table) return;
  const FIRST_ROWS = 50;
  const SCORE = 1;
  const [controls, search, finding, order, shown, more] =
    ["controls", "search", "finding", "order", "shown", "more"].map(id => document.getElementById(id));
  const headings = [...table.tHead.rows[0].cells];
  const rows = [...table.tBodies].map((body, rank) => {
    const cells = [...body.rows[1].cells].map(cell => cell.textContent);
    const text = [body.querySelector("p").textContent, ...cells].join("\n").toLowerCase();
    return { body, rank, cells, text };
  });
  let showsAll = false;

  function filter() {
    const words = search.value.toLowerCase().split(/\s+/);
    const matches = rows.filter(row =>
      row.body.dataset.finding.startsWith(finding.value) && words.every(word => row.text.includes(word)));
    const visible = new Set(showsAll ? matches : matches.slice(0, FIRST_ROWS));
    for (const row of rows) row.body.hidden = !visible.has(row);
    const chosen = [finding.value && finding.selectedOptions[0].text, search.value.trim()].filter(Boolean);
    const matching = chosen.length ? `${matches.length} of the ${rows.length} listed match ${chosen.join(" and ")}. ` : "";
    more.hidden = visible.size === matches.length;
    more.textContent = `Show all ${matches.length}`;
    shown.textContent = matching + (more.hidden ? "" : `The first ${visible.size} are shown.`);
  }

  // Reads 1,234.5 and, in a column that has decimal commas, 1.234,5.
  function numbers(texts) {
    const hasCommas = texts.some(text => /\d,(\d{1,2}|\d{4,})(?!\d)|\.\d{3},\d|^-?0,\d/.test(text));
    return texts.map(text => {
      const bare = text.replace(/[\s$€£¥%']/g, "").replace("\u2212", "-");
      return bare ? Number(hasCommas ? bare.replaceAll(".", "").replace(",", ".") : bare.replaceAll(",", "")) : NaN;
    });
  }

  // Numbers come before text and empty cells last, in either direction.
  function sort(column, direction) {
    const collator = new Intl.Collator(undefined, { numeric: true });
    numbers(rows.map(row => row.cells[column])).forEach((number, at) => {
      const row = rows[at];
      row.number = column === SCORE ? -row.rank : Number(row.body.rows[1].cells[column].dataset.value ?? number);
      row.kind = isNaN(row.number) ? (row.cells[column] ? 1 : 2) : 0;
    });
    const compare = (a, b) => (a.kind ? collator.compare(a.cells[column], b.cells[column]) : a.number - b.number);
    rows.sort((a, b) => a.kind - b.kind || direction * compare(a, b) || a.rank - b.rank);
    table.append(...rows.map(row => row.body));
    headings.forEach(heading => heading.removeAttribute("aria-sort"));
    headings[column].setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
    order.value = `${column} ${direction}`;
    filter();
  }

  headings.forEach((heading, column) => {
    const name = heading.textContent;
    order.append(new Option(`${name} \u2191`, `${column} 1`), new Option(`${name} \u2193`, `${column} -1`));
    const button = Object.assign(document.createElement("button"), { type: "button", textContent: name });
    heading.replaceChildren(button);
    heading.onclick = () => sort(column, heading.getAttribute("aria-sort") === "ascending" ? -1 : 1);
  });
  for (const link of document.querySelectorAll("a[data-finding]")) {
    link.onclick = () => {
      [finding.value, search.value] = [link.dataset.finding, ""];
      filter();
    };
  }
  order.value = `${SCORE} -1`;
  order.onchange = () => sort(...order.value.split(" ").map(Number));
  search.oninput = finding.onchange = filter;
  more.onclick = () => {
    showsAll = true;
    filter();
  };
  controls.onsubmit = event => event.preventDefault();
  controls.hidden = false;
  filter();
})();
