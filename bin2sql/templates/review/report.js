const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function sortBy(heading, order) {
  const table = heading.closest("table");
  const cellOf = (row) => row.cells[heading.cellIndex];
  const words = heading.classList.contains("words");
  // A period's name may be a number. Dates are written year first, so they sort as text.
  const compare = words
    ? (a, b) => a.textContent - b.textContent || a.textContent.localeCompare(b.textContent)
    : (a, b) => a.dataset.number - b.dataset.number;
  const sign = order === "ascending" ? 1 : -1;
  const hasValue = (row) => (words ? cellOf(row).textContent : cellOf(row).dataset.number);
  const rows = [...table.tBodies[0].rows];
  const [filled, blank] = [rows.filter(hasValue), rows.filter((row) => !hasValue(row))];
  table.tBodies[0].append(...filled.sort((a, b) => sign * compare(cellOf(a), cellOf(b))), ...blank);
  all("th", table).forEach((other) => other.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", order);
  table.dataset.sorted = heading.dataset.key;
}

all(".sortable th").forEach((heading) => heading.addEventListener("click", () => {
  const order = heading.getAttribute("aria-sort");
  const ascending = order ? order === "descending" : heading.classList.contains("words");
  sortBy(heading, ascending ? "ascending" : "descending");
}));

all(".copy").forEach((button) => button.addEventListener("click", async () => {
  const sql = button.nextElementSibling;
  try {
    await navigator.clipboard.writeText(sql.textContent);
    button.textContent = "Copied";
  } catch {
    // Browsers withhold the clipboard from pages served over plain HTTP.
    getSelection().selectAllChildren(sql);
    button.textContent = "Selected: press Ctrl+C";
  }
  setTimeout(() => { button.textContent = "Copy"; }, 2000);
}));

let foldedBeforePrinting = [];
addEventListener("beforeprint", () => {
  foldedBeforePrinting = all("details:not([open])");
  foldedBeforePrinting.forEach((details) => { details.open = true; });
});
addEventListener("afterprint", () => {
  foldedBeforePrinting.forEach((details) => { details.open = false; });
});

// The reader's place is kept by names and not by pixels, as the report may have been written again.
const STORAGE_KEY = `bin2sql ${location.pathname}`;
const sectionOf = (element) => element.closest("section").id;
const nameOf = (details) => `${sectionOf(details)} ${details.firstElementChild.textContent}`;

function currentPlace() {
  const section = all("section").findLast((own) => own.getBoundingClientRect().top <= 1);
  return {
    section: section?.id,
    depth: section ? -section.getBoundingClientRect().top : scrollY,
    open: Object.fromEntries(all("details").map((details) => [nameOf(details), details.open])),
    orders: Object.fromEntries(all("[data-sorted] [aria-sort]").map(
      (heading) => [`${sectionOf(heading)} ${heading.dataset.key}`, heading.getAttribute("aria-sort")],
    )),
  };
}

function returnTo(place) {
  all("details").forEach((details) => { details.open = place.open[nameOf(details)] ?? details.open; });
  all(".sortable th").forEach((heading) => {
    const order = place.orders[`${sectionOf(heading)} ${heading.dataset.key}`];
    if (order) sortBy(heading, order);
  });
  const section = document.getElementById(place.section);
  if (place.section && !section) return;
  // Sections are laid out only when they come near, which would move this one.
  [section?.previousElementSibling, section].forEach((own) => own?.classList.add("laid-out"));
  scrollTo(0, (section ? section.getBoundingClientRect().top + scrollY : 0) + place.depth);
}

function whereStorageIsAllowed(step) {
  try {
    step();
  } catch (error) {
    if (!(error instanceof DOMException)) throw error;
  }
}

addEventListener("pagehide", () => whereStorageIsAllowed(() => {
  sessionStorage.setItem(STORAGE_KEY, JSON.stringify(currentPlace()));
  history.scrollRestoration = "manual";
}));
addEventListener("load", () => whereStorageIsAllowed(() => {
  const place = JSON.parse(sessionStorage.getItem(STORAGE_KEY));
  const isReturning = performance.getEntriesByType("navigation")[0]?.type !== "navigate";
  if (place && isReturning) returnTo(place);
  // The browser restores the place itself when Back follows a link within the page.
  setTimeout(() => { history.scrollRestoration = "auto"; });
}));
