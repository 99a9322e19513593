/** The little of the DOM that is used here. Its full types would clash with Node's in the rest of the project. */
interface Element {
  hidden: boolean;
  open: boolean;
  value: string;
  textContent: string;
  querySelectorAll(selector: string): Iterable<Element>;
  addEventListener(type: string, listener: () => void): void;
}

/** Runs in the browser, from its own source text, so it can refer to nothing outside itself. */
export function filterNodes(page: Element): void {
  const [box, input, count] = page.querySelectorAll("search, search input, search output");
  if (!box || !input || !count) return;
  const sides = [...page.querySelectorAll(".side")].map((side) =>
    [...side.querySelectorAll(".batch")].map((batch) => ({
      batch,
      nodes: [...batch.querySelectorAll(".node")].map((node) => ({ node, text: "" })),
    })),
  );
  box.hidden = false;
  input.addEventListener("input", () => {
    const words = input.value.toLowerCase().match(/\S+/g) ?? [];
    const found = sides.map((batches) => {
      let shown = 0;
      for (const { batch, nodes } of batches) {
        const earlier = shown;
        for (const entry of nodes) {
          entry.text ||= entry.node.textContent.toLowerCase();
          entry.node.hidden = !words.every((word) => entry.text.includes(word));
          if (!entry.node.hidden) shown++;
        }
        batch.hidden = shown === earlier;
        // To lay out thousands of nodes would stall the typing.
        batch.open = words.length > 0 && earlier < 50;
      }
      return shown;
    });
    count.textContent = words.length > 0 ? `Nodes that match: ${found.join(" and ")}` : "";
  });
}
