// Streamlit sends each chosen file on its own and redraws its list each time, which is slow for
// a long series. So many files, or a dropped folder, are handed to its uploader as one parcel: a mark,
// a line of JSON with each file's name and size, and their contents. A Blob joins them with no copy.

const FEW_FILES = 8;

async function filesIn(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((...ends) => entry.file(...ends))]];
  const reader = entry.createReader();
  const entries = [];
  for (let batch; (batch = await new Promise((...ends) => reader.readEntries(...ends))).length; ) entries.push(...batch);
  return (await Promise.all(entries.map(filesIn))).flat();
}

function handOver(input, named, mark) {
  const index = JSON.stringify(named.map(([name, file]) => [name, file.size]));
  const chosen = new DataTransfer();
  chosen.items.add(new File([mark, index, "\n", ...named.map(([, file]) => file)], `${named.length} files`));
  input.files = chosen.files;
}

export default function mount({ data: { selector, mark } }) {
  const listening = new AbortController();
  const on = (type, handle) =>
    document.addEventListener(type, (event) => {
      const input = event.target.closest?.(selector)?.querySelector("input[type=file]");
      if (input) handle(event, input);
    }, { capture: true, signal: listening.signal });

  on("change", (_, input) => {
    if (input.files.length <= FEW_FILES) return;
    handOver(input, [...input.files].map((file) => [file.webkitRelativePath || file.name, file]), mark);
  });
  on("drop", async (event, input) => {
    const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
    if (entries.length <= FEW_FILES && entries.every((entry) => entry.isFile)) return;
    event.preventDefault();
    event.stopPropagation();
    handOver(input, (await Promise.all(entries.map(filesIn))).flat(), mark);
    input.dispatchEvent(new Event("change", { bubbles: true }));
  });
  return () => listening.abort();
}
