// A reviewer's labels: kept in the browser as they are made, and saved as a file of labelled claims.

const corrections = {
  key: `dream-corrections-${report.key}`,
  byId: new Map(),
  isSaved: true,
  isStored: true, // false once the browser has refused to keep them

  // Other tabs may hold other selections of the same run, so each change starts from the store.
  load() {
    try {
      const stored = localStorage.getItem(this.key);
      if (stored && this.isStored) this.byId = new Map(JSON.parse(stored).map((row) => [row.id, row]));
    } catch {
      this.isStored = false;
    }
  },

  set(claim, label, sentences) {
    this.load();
    if (label) this.byId.set(claim.id, labelledClaim(claim, label, sentences));
    else this.byId.delete(claim.id);
    this.isSaved = this.byId.size === 0;
    try {
      localStorage.setItem(this.key, JSON.stringify([...this.byId.values()]));
    } catch {
      this.isStored = false;
    }
    this.showCount();
  },

  showCount() {
    byId("save").disabled = this.byId.size === 0;
    byId("save").textContent = this.byId.size ? `Save ${plural(this.byId.size, "correction")}` : "Save corrections";
  },

  save() {
    this.load();
    const lines = [...this.byId.values()].map((row) => `${JSON.stringify(row)}\n`);
    const href = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
    html("a", { href, download: "corrections.jsonl" }).click();
    this.isSaved = true;
  },

  start() {
    this.load();
    this.showCount();
    byId("save").addEventListener("click", () => this.save());
    window.addEventListener("beforeunload", (event) => this.isSaved || event.preventDefault());
  },
};

// FEVER's shape: one set of [annotation id, evidence id, page, line], all of which is needed.
function labelledClaim(claim, label, sentences) {
  const row = {
    id: claim.id,
    claim: claim.resolved ? claim.statement : claim.claim,
    label,
    predicted_label: claim.verdict,
  };
  if (report.evidence_column) {
    return { ...row, [report.evidence_column]: claim.evidence.map((sentence) => sentence.text) };
  }
  const cited = label === "NOT ENOUGH INFO" ? [] : sentences;
  return { ...row, evidence: cited.length ? [cited.map(({ page, line }) => [null, null, page, line])] : [] };
}

function isCited(claim, sentence) {
  const cited = (!report.evidence_column && corrections.byId.get(claim.id)?.evidence[0]) || [];
  return cited.some(([, , page, line]) => page === sentence.page && line === sentence.line);
}
