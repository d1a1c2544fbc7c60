// Scrolling by hand also works inside a notebook's frame, where a link would load the notebook.
for (const link of document.querySelectorAll("a")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    const target = document.querySelector(link.getAttribute("href"));
    target.scrollIntoView({ block: target.matches("tr") ? "center" : "start" });
  });
}
