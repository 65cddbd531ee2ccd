const MOST_UNLISTED = 20;

// A click on a heading sorts by its column, and a second click reverses. Missing numbers stay last.
function sortBy(button) {
  const heading = button.closest("th"), table = heading.closest("table"), by = button.dataset.by;
  const descending = button.dataset.order ? button.dataset.order === "ascending" : by !== "text";
  for (const other of table.tHead.querySelectorAll("button")) {
    delete other.dataset.order;
    other.closest("th").removeAttribute("aria-sort");
  }
  button.dataset.order = descending ? "descending" : "ascending";
  heading.setAttribute("aria-sort", button.dataset.order);
  const sign = descending ? -1 : 1;
  const rows = [...table.tBodies[0].rows].sort((first, second) => {
    const [a, b] = [first, second].map((row) => row.cells[heading.cellIndex]);
    if (by === "text") return sign * a.textContent.localeCompare(b.textContent, undefined, { numeric: true });
    const [x, y] = [a, b].map((cell) => parseFloat(cell.dataset[by]));
    return isNaN(x) || isNaN(y) ? isNaN(x) - isNaN(y) : sign * (x - y);
  });
  table.tBodies[0].append(...rows);
  table.parentNode.scrollTop = 0;
}

const plain = (text) => text.toLowerCase().replace(/[\s_/"]+/g, "");
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

// The facts that a table has no room for, as text. They are stored as places in a list of names.
function unlistedOf(table) {
  const store = table.querySelector(":scope > script");
  if (store && !store.facts) {
    const { names, facts } = JSON.parse(store.textContent);
    store.facts = facts.map(([s, r, o]) => `${names[r]}(${names[s]}, ${names[o]})`).map((text) => [text, plain(text)]);
  }
  return store ? store.facts : [];
}

// Shows what matches in one table, and returns how many rows and how many unlisted facts do.
function searchTable(table, words) {
  const matches = (text) => words.every((word) => text.includes(word));
  let listed = 0;
  for (const row of table.querySelectorAll("tbody tr")) {
    row.plain ??= [...row.cells].map((cell) => plain((cell.querySelector("summary") ?? cell).textContent)).join(" ");
    row.hidden = !matches(row.plain);
    listed += !row.hidden;
  }
  const more = words.length ? unlistedOf(table).filter(([, text]) => matches(text)).map(([text]) => text) : [];
  const list = table.querySelector(".unlisted");
  if (list) {
    list.hidden = !more.length;
    const rest = more.length > MOST_UNLISTED ? [`… and ${(more.length - MOST_UNLISTED).toLocaleString("en")} more`] : [];
    list.textContent = [`${counted(more.length, "matching fact")} beyond this list:`, ...more.slice(0, MOST_UNLISTED), ...rest].join("\n");
  }
  return [listed, more.length];
}

// While there is a search, only what has a match is shown, and open. Afterwards all is as it was.
function reveal(part, isSearched, hasMatch) {
  if (isSearched) part.wasOpen ??= part.open;
  part.open = isSearched ? hasMatch : part.wasOpen ?? part.open;
  part.hidden = isSearched && !hasMatch;
  if (!isSearched) delete part.wasOpen;
}

function search(input) {
  const words = input.value.split(/\s+/).map(plain).filter(Boolean), isSearched = words.length > 0;
  let rows = 0, unlisted = 0;
  for (const section of document.querySelectorAll(".section")) {
    const before = rows + unlisted;
    for (const table of section.querySelectorAll(".table")) {
      const [listed, more] = searchTable(table, words);
      reveal(table, isSearched, listed + more > 0);
      rows += listed;
      unlisted += more;
    }
    reveal(section, isSearched, rows + unlisted > before);
  }
  document.body.classList.toggle("searched", isSearched);
  const total = rows + unlisted, beyond = unlisted ? `: ${counted(rows, "row")}, and ${counted(unlisted, "fact")} beyond the lists` : "";
  const found = total ? `${total.toLocaleString("en")} ${total === 1 ? "match" : "matches"} in this run${beyond}.` : "Nothing in this run's tables and lists matches.";
  input.nextElementSibling.textContent = isSearched ? found : "";
}

document.addEventListener("click", (event) => {
  const button = event.target.closest("th button") ?? event.target.closest("th")?.querySelector("button");
  if (button) sortBy(button);
});
document.addEventListener("input", (event) => search(event.target));
addEventListener("beforeprint", () => document.querySelectorAll(".section").forEach((section) => (section.open = true)));
