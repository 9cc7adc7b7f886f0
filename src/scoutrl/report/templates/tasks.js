const table = document.querySelector("#tasks table"), rows = [...table.tBodies[0].rows];
document.querySelector("#tasks input")?.addEventListener("input", ({target}) => {
  for (const row of rows) row.hidden = !row.cells[0].textContent.toLowerCase().includes(target.value.toLowerCase());
});
for (const button of table.querySelectorAll("button")) button.addEventListener("click", () => {
  const head = button.parentElement, sign = head.ariaSort === "descending" ? 1 : -1;
  const number = row => parseFloat(row.cells[head.cellIndex].textContent.replaceAll(",", ""));
  for (const other of head.parentElement.cells) other.ariaSort = null;
  head.ariaSort = sign > 0 ? "ascending" : "descending";
  table.tBodies[0].append(...rows.toSorted((a, b) => isNaN(number(a)) - isNaN(number(b)) || sign * (number(a) - number(b))));
});
