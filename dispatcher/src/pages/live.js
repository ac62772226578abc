// Keeps #live as the server would now render it, and reloads once the page has no such part.

async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(30_000) });
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const [shown, fresh] = [document, page].map((root) => root.getElementById("live"));
  if (!fresh) return location.reload();
  main.dataset.refresh = page.querySelector("main").dataset.refresh;
  if (shown.isEqualNode(fresh)) return;
  const links = (part) => [...part.querySelectorAll("a")];
  const focused = links(shown).find((link) => link === document.activeElement);
  shown.replaceWith(fresh);
  links(fresh).find((link) => link.href === focused?.href)?.focus({ preventScroll: true });
}

const main = document.querySelector("main");
for (;;) {
  await new Promise((wake) => setTimeout(wake, 1000 * main.dataset.refresh));
  if (!document.hidden) document.getElementById("stale").hidden = await refresh().then(() => true, () => false);
}
