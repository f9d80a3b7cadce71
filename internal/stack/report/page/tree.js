
// The call tree. A node is a function at one depth of one stack. Its children are
// made when it is first opened, and only what is open is in the document.

const figure = (bytes, unknown) => unknown ? `${number(bytes)}+?` : number(bytes);
const tag = (text, tone = '') => make('span', `tag ${tone}`, text);

// place shows a file's own name, and its whole path on hover.
function place(f) {
  if (!f.place) return null;
  const element = make('span', 'muted place', f.place.replace(/^.*[\\/]/, ''));
  element.title = f.place;
  return element;
}

// track draws segments, each a class and where it starts and ends. One without an end has the width of its class.
function track(scale, ...segments) {
  const percent = bytes => 100 * Math.min(bytes / (scale || 1), 1);
  return make('span', 'track', ...segments.filter(Boolean).map(([className, from, to]) => {
    const segment = make('i', className);
    segment.style.left = `${percent(from)}%`;
    if (to !== undefined) segment.style.width = `${percent(to) - percent(from)}%`;
    return segment;
  }));
}

// callees returns the deepest call to each function that one may call.
function callees(id) {
  const deepest = new Map();
  for (const [to, depth, manner] of data.functions[id].calls ?? []) {
    for (const callee of to < 0 ? data.sets[~to] : [to]) {
      if (depth > (deepest.get(callee)?.depth ?? -1)) deepest.set(callee, {depth, manner});
    }
  }
  return deepest;
}

class CallNode {
  // offset is the stack in use before the call. path holds the steps of the worst path from here, if the report has them.
  constructor(id, parent, offset, {total, path, times = 1, overhead = 0, remarks = []} = {}) {
    this.function = data.functions[id];
    const step = path?.[0]?.[0] === id ? path[0] : null;
    Object.assign(this, {id, parent, offset, overhead, remarks, step, rest: step ? path.slice(1) : path ?? []});
    this.total = total ?? times * (overhead + this.function.total);
    this.times = times * (step?.[2] ?? 1);
    this.level = parent ? parent.level + 1 : 0;
    this.below = total ?? this.function.total; // the total without what the stack adds
    this.worst = !parent;
    this.shown = 0; // how many children are in view
  }

  // A function that is already on the stack would open without end.
  get recursive() {
    let above = this.step ? null : this.parent;
    while (above && above.id !== this.id) above = above.parent;
    return Boolean(above);
  }

  get opens() { return Boolean(this.function.calls) && !this.recursive; }
  get children() { return this.made ??= this.makeChildren(); }

  makeChildren() {
    const start = this.offset + this.overhead, calls = callees(this.id), [next] = this.rest[0] ?? [];
    const remarks = call => call?.manner ? [data.manners[call.manner]] : [];
    const children = [...calls].filter(([id]) => id !== next)
      .map(([id, call]) => new CallNode(id, this, start + call.depth, {remarks: remarks(call)}))
      .sort((a, b) => b.offset + b.total - a.offset - a.total || a.function.name.localeCompare(b.function.name, 'en'));
    if (next !== undefined) {
      const held = this.step?.[1] ?? 0;
      children.unshift(new CallNode(next, this, start + held, {total: this.below - held, path: this.rest, remarks: remarks(calls.get(next))}));
    }
    const first = children[0];
    if (first && this.worst) first.worst = next !== undefined || !first.recursive && first.offset + first.total >= start + this.below;
    return children;
  }

  // openPath shows the worst path, with the runners-up at each step.
  openPath() {
    for (let node = this; node?.worst && node.opens && node.level < 200; node = node.children[0]) node.shown = 3;
  }

  open() {
    if (this.worst) this.openPath();
    this.shown = 25;
  }
}

class Tree {
  constructor(element) {
    this.element = element;
    element.addEventListener('keydown', event => this.onKey(event));
  }

  // show takes the functions that start on a stack, one on top of another, and returns the bytes of a whole bar.
  show(contents) {
    this.scale = 0;
    this.tops = contents.map(part => {
      const node = new CallNode(part.function, null, this.scale, {...part, path: data.functions[part.function].path});
      this.scale += node.total;
      return node;
    });
    if (this.tops.length === 1) this.tops[0].openPath();
    this.render(0);
    this.element.scrollTop = 0;
    return this.scale;
  }

  // list adds the items in view: nodes, and after those that have more children than they show, {parent, left}.
  list(nodes) {
    for (const node of nodes) {
      this.items.push(node);
      if (!node.shown) continue;
      // A line that says "1 more" would take the room of that one.
      const left = node.children.length - node.shown;
      this.list(left > 1 ? node.children.slice(0, node.shown) : node.children);
      if (left > 1) this.items.push({parent: node, level: node.level + 1, left});
    }
  }

  render(current) {
    this.items = [];
    this.list(this.tops);
    this.element.replaceChildren(...this.items.map((item, at) => {
      const row = item.left ? this.moreRow(item) : this.callRow(item);
      row.setAttribute('role', 'treeitem');
      row.setAttribute('aria-level', item.level + 1);
      row.style.setProperty('--level', item.level);
      row.tabIndex = at === current ? 0 : -1;
      row.addEventListener('click', () => getSelection().isCollapsed && this.toggle(at));
      return row;
    }));
  }

  moreRow({left}) { return make('div', 'row call more', make('span', 'label', count(left, 'more callee'))); }

  callRow(node) {
    // The total of a recursive call is already in its caller's.
    const f = node.function, {recursive} = node, end = node.offset + (recursive ? f.frame : node.total);
    const own = node.step && !node.overhead ? node.step[1] : node.times * (node.overhead + f.frame);
    const row = make('div', node.worst ? 'row call worst' : 'row call',
      make('span', 'label', make('span', 'name', f.name), place(f),
        ...node.remarks.map(text => tag(text)), recursive && tag('recursion', 'info'), ...(f.gaps ?? []).map(gap => tag(gap, 'warn'))),
      make('span', 'number frame', node.times > 1 && `${number(node.times)} × `, figure(f.frame, f.unsized)),
      make('span', 'number total', !recursive && figure(node.total, f.unknown)),
      track(this.scale, ['below', node.offset, end], ['own', node.offset, Math.min(node.offset + own, end)], f.unknown && ['open', end]));
    row.title = `Called with ${count(node.offset, 'byte')} in use`;
    if (node.opens) row.setAttribute('aria-expanded', node.shown > 0);
    return row;
  }

  toggle(at) {
    const item = this.items[at];
    if (item.left) item.parent.shown += 100;
    else if (item.shown) item.shown = 0;
    else if (item.opens) item.open();
    this.render(at);
    this.focus(at);
  }

  focus(at) {
    const row = this.element.children[at];
    if (!row) return;
    this.element.querySelector('[tabindex="0"]').tabIndex = -1;
    row.tabIndex = 0;
    row.focus();
  }

  onKey(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const at = [...this.element.children].indexOf(event.target), item = this.items[at];
    switch (event.key) {
      case 'ArrowDown': this.focus(at + 1); break;
      case 'ArrowUp': this.focus(at - 1); break;
      case 'Home': this.focus(0); break;
      case 'End': this.focus(this.items.length - 1); break;
      case 'ArrowRight': item.shown ? this.focus(at + 1) : this.toggle(at); break;
      case 'ArrowLeft': item.shown ? this.toggle(at) : this.focus(this.items.indexOf(item.parent)); break;
      case 'Enter': case ' ': this.toggle(at); break;
      default: return;
    }
    event.preventDefault();
  }
}
