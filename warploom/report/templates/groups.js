// A link to a group opens it, also when the address names that group already.
{
  const show = (hash) => {
    const group = /^#group-\d+$/.test(hash) && document.querySelector(hash);
    if (!group) return;
    group.open = true;
    for (const part of [group, group.firstElementChild]) part.scrollIntoView({ block: "nearest" });
  };
  addEventListener("hashchange", () => show(location.hash));
  addEventListener("click", (event) => show(event.target.closest?.("a")?.hash));
  show(location.hash);
}
