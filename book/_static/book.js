// The theme takes the focus off a menu's button as it opens, so closing the menu would leave a
// keyboard user nowhere.
document.addEventListener("DOMContentLoaded", () => {
  for (const side of ["primary", "secondary"]) {
    const menu = document.getElementById(`pst-${side}-sidebar-modal`);
    const button = document.querySelector(`.${side}-toggle`);
    menu?.addEventListener("keydown", (event) => {
      if (event.key === "Escape") menu.addEventListener("close", () => button.focus(), { once: true });
    }, true);
  }
});
