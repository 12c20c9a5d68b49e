// Word ignores style sheets, so a copied table carries its rules and alignment in its own cells.

export async function copyTable(holder) {
  const source = holder.querySelector("table");
  const table = source.cloneNode(true);
  const originals = source.querySelectorAll("th, td");
  const rule = "1pt solid black";
  table.style.cssText = `border-collapse: collapse; border-top: ${rule}; border-bottom: ${rule}`;
  table.querySelectorAll("th, td").forEach((cell, at) => {
    const { textAlign, fontWeight, paddingLeft } = getComputedStyle(originals[at]);
    Object.assign(cell.style, { textAlign, fontWeight, padding: "2pt 6pt", paddingLeft });
    if (cell.nodeName === "TH" && (cell.textContent || !cell.matches(".spanner"))) {
      cell.style.borderBottom = rule;
    }
    if (cell.parentElement.matches(".ruled")) cell.style.borderTop = rule;
  });
  const notes = [...holder.querySelectorAll("p")].map((note) => note.outerHTML);
  const lines = [...source.rows].map((row) => [...row.cells].map(plain).join("\t"));
  await navigator.clipboard.write([
    new ClipboardItem({
      "text/html": new Blob([table.outerHTML, ...notes], { type: "text/html" }),
      "text/plain": new Blob([lines.join("\n")], { type: "text/plain" }),
    }),
  ]);
}

function plain(cell) {
  return cell.textContent + "\t".repeat(cell.colSpan - 1);
}
