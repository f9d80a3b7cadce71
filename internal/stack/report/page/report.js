
// The parts of the page around the tree.

const tree = new Tree(byID('tree'));
let chosenRoot;

function showTree(title, contents, summary, callers = []) {
  byID('path-title').replaceChildren('Worst path of ', title);
  byID('path-summary').textContent = summary;
  byID('scale').textContent = count(tree.show(contents), 'byte');
  byID('callers').hidden = callers.length === 0;
  fill(byID('caller-list'), callers, 8, functionLink);
  for (const row of document.querySelectorAll('button.root')) row.setAttribute('aria-current', row.root === chosenRoot);
}

function showRoot(root) {
  chosenRoot = root;
  showTree(root.title, root.contents, `${figure(root.bytes, root.verdict === 'unknown')} bytes, ${root.verdict}`);
}

function showFunction(id) {
  const f = data.functions[id], inSet = (data.sets ?? []).map(set => set.includes(id));
  const callers = [...data.functions.keys()].filter(caller => data.functions[caller].calls?.some(([to]) => to < 0 ? inSet[~to] : to === id));
  chosenRoot = null;
  showTree(f.name, [{function: id}], `${figure(f.total, f.unknown)} bytes`, callers);
  tree.focus(0);
  byID('path').scrollIntoView({block: 'nearest'});
}

const functionLink = id => button('link name', () => showFunction(id), data.functions[id].name);

function standing(root) {
  const used = root.observed && number(root.observed) + (root.remark ?? '');
  if (root.overflowed) return `overflowed: a run used ${used}`;
  if (root.exceeded) return `exceeded: a run used ${used}`;
  return root.observed ? `${againstBudget(root)}; ${used} observed` : againstBudget(root);
}

function againstBudget({bytes, budget, verdict, fails, task}) {
  if (budget === undefined) return task ? 'size not known' : 'no budget';
  if (bytes > budget) return `${figure(bytes - budget, verdict === 'unknown')} over`;
  return fails ? 'no bound' : `${number(budget - bytes)} to spare`;
}

// A root with a budget is drawn against that. The others share one scale.
function rootRow(root, deepest) {
  const {bytes, budget, verdict} = root, budgeted = budget !== undefined, unknown = verdict === 'unknown';
  const gauge = track(budgeted ? Math.max(bytes, budget) : deepest,
    [budgeted ? (root.fails ? 'short' : 'spare') : 'below', 0, bytes], unknown && ['open', bytes], budgeted && ['limit', budget]);
  const row = button(root.fails || root.exceeded ? 'row root fails' : 'row root', () => showRoot(root),
    make('span', 'name', root.title),
    make('span', 'verdict', tag(verdict, {bound: 'good', assumed: 'info', unknown: 'warn'}[verdict])),
    make('b', 'number bytes', figure(bytes, unknown)),
    make('span', 'number budget', budgeted && number(budget)),
    make('span', 'gauge', gauge, make('span', 'muted', standing(root))));
  row.root = root;
  row.setAttribute('aria-current', root === chosenRoot);
  return row;
}

// showTasks returns the first that it lists.
function showTasks(deepest) {
  const failing = data.roots.filter(root => root.task && root.fails);
  const tasks = [...failing, ...data.roots.filter(root => root.task && !root.fails)];
  byID('tasks-section').hidden = tasks.length === 0;
  byID('tasks-summary').replaceChildren(
    failing.length ? tag(`${number(failing.length)} of ${count(tasks.length, 'stack')} not shown to be enough`, 'bad') :
      tag('every stack is enough', 'good'), ' ', data.savings ?? '');
  fill(byID('tasks'), tasks, 40, root => rootRow(root, deepest));
  return tasks[0];
}

function showRoots() {
  const others = data.roots.filter(root => !root.task);
  const failing = others.filter(root => root.fails), passing = others.filter(root => root.budget !== undefined && !root.fails);
  const deepest = data.roots.reduce((most, root) => Math.max(most, root.bytes, root.budget ?? 0), 0);
  const roots = [...failing, ...passing, ...others.filter(root => root.budget === undefined)];
  byID('roots-section').hidden = roots.length === 0;
  const budgets = failing.length + passing.length;
  byID('roots-summary').replaceChildren(
    failing.length ? tag(`${number(failing.length)} of ${count(budgets, 'budget')} not met`, 'bad') :
      budgets ? tag('every budget is met', 'good') : 'No budgets are set.');
  fill(byID('roots'), roots, 12, root => rootRow(root, deepest));
  showRoot(showTasks(deepest) ?? roots[0]);
}

function entryBox(entry) {
  const text = make('pre', '', entry);
  const copy = button('link', () => {
    getSelection().selectAllChildren(text); // for where the clipboard is refused
    navigator.clipboard?.writeText(entry).then(() => copy.textContent = 'Copied', () => copy.textContent = 'Selected');
  }, 'Copy');
  return make('div', 'entry', text, copy);
}

const sentence = text => `${text[0].toUpperCase()}${text.slice(1)}`;

function unknownRow({function: id, kind, summary, cost, entry, remedy}) {
  return make('div', 'finding',
    make('div', 'label', functionLink(id), tag(kind, 'warn'), make('span', '', sentence(summary)),
      make('span', 'muted cost', `${figure(cost, true)} bytes`)),
    entry ? entryBox(entry) : make('div', 'muted', `No entry closes this: ${remedy}.`));
}

function assumptionRow({kind, meaning, functions}) {
  return make('div', 'finding', make('div', 'label', tag(kind, 'info'), sentence(meaning)),
    fill(make('div', 'names'), functions, 8, functionLink));
}

function routeRow([target, end]) {
  const hops = [];
  for (let hop = end; hop; hop = data.hops[hop - 1].previous) hops.unshift(data.hops[hop - 1].text);
  return make('div', 'route', functionLink(target), make('span', '', hops.join(' \u2192 ')));
}

// A site's routes are drawn when it is first opened.
function siteRow({function: id, place, rule, targets}) {
  const routes = make('div', 'routes');
  const row = make('details', 'finding',
    make('summary', '', make('span', 'name', data.functions[id].name), ' ', tag(rule, 'info'), ' ',
      make('span', 'muted', [place, count(targets.length, 'target')].filter(Boolean).join(', '))),
    routes);
  row.addEventListener('toggle', () => fill(routes, targets, 20, routeRow), {once: true});
  return row;
}

function showList(section, list, items, render) {
  byID(section).hidden = !items;
  fill(byID(list), items ?? [], 20, render);
}

function resultRow(id) {
  const f = data.functions[id];
  return button('row result', () => showFunction(id),
    make('span', 'label', make('span', 'link name', f.name), place(f)),
    make('span', 'number', figure(f.frame, f.unsized)), make('span', 'number', figure(f.total, f.unknown)));
}

let searchTexts;

// search lists an exact name first, and then the deepest functions that have every word.
function search() {
  const query = byID('search').value.trim().toLowerCase(), words = query.split(/\s+/);
  byID('results').hidden = !query;
  if (!query) return byID('result-list').replaceChildren();
  searchTexts ??= data.functions.map(f => [f.name, f.symbol, f.place].join('\n').toLowerCase());
  const exact = id => searchTexts[id].startsWith(`${query}\n`);
  const found = [...searchTexts.keys()].filter(id => words.every(word => searchTexts[id].includes(word)))
    .sort((a, b) => exact(b) - exact(a) || data.functions[b].total - data.functions[a].total);
  byID('results-count').textContent = `${number(found.length)} of the ${count(searchTexts.length, 'function')} that the roots reach`;
  fill(byID('result-list'), found, 8, resultRow);
}

byID('search').addEventListener('input', search);
byID('search').addEventListener('keydown', event => {
  if (event.key === 'Enter') byID('result-list').firstChild?.click();
});
showRoots();
showList('unknown', 'unknowns', data.unknowns, unknownRow);
showList('assumed', 'assumptions', data.assumptions, assumptionRow);
showList('followed', 'sites', data.sites, siteRow);
showList('noted', 'notes', data.notes, note => make('div', 'finding', note));
