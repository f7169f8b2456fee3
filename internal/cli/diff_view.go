package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/karpenter-tenon/tenon/internal/cli/bill"
	"github.com/karpenter-tenon/tenon/internal/cli/change"
	"github.com/karpenter-tenon/tenon/internal/cli/manifest"
	"github.com/karpenter-tenon/tenon/internal/cli/preview"
	"github.com/karpenter-tenon/tenon/internal/cli/review"
	"github.com/karpenter-tenon/tenon/internal/cli/term"
	v1 "github.com/karpenter-tenon/tenon/pkg/apis/v1"
)

// diffView puts a change into words.
type diffView struct{ *change.Result }

var diffColumns = []string{"NODE", "NODEPOOL", "REASON", "DETAIL"}

func (v diffView) rows() (rows [][]string) {
	name := func(node, claim string, example bool) string {
		return lo.Ternary(example, "(any such)", cmp.Or(node, claim))
	}
	for _, d := range v.Nodes {
		detail := d.Detail + lo.Ternary(d.AlreadyDrifted, " (drifted already)", "")
		if len(d.BlockedBy) > 0 {
			detail += "; held back: " + strings.Join(d.BlockedBy, "; ")
		}
		rows = append(rows, []string{name(d.Node, d.NodeClaim, d.Example), d.NodePool, d.Reason, detail})
	}
	for _, n := range v.Removed {
		detail := n.Detail + lo.Ternary(n.Anyway, " (also without the change)", "")
		rows = append(rows, []string{name(n.Node, n.NodeClaim, n.Example), n.NodePool, n.Reason, detail})
	}
	return rows
}

// sentences says what would become of a pool's nodes.
func (v diffView) sentences(p change.Pace) (lines []string) {
	some := func(n int, fate string) string {
		return fmt.Sprintf("NodePool %s: %d of %s %s", p.Name, n, count(p.Nodes, "node"), fate)
	}
	switch head := some(p.Replaced, "would be replaced"); {
	case p.Replaced == 0:
	case p.AtLimit:
		lines = append(lines, head+", but its spec.limits.nodes leaves no room for a replacement.")
	case p.AtATime == 0:
		lines = append(lines, head+", but its budgets allow none just now.")
	default:
		lines = append(lines, fmt.Sprintf("%s, %d at a time.", head, p.AtATime))
	}
	if p.Stuck > 0 {
		lines = append(lines, some(p.Stuck, "would drift and stay, with pods that could run nowhere else."))
	}
	removed := lo.Filter(v.Removed, func(n preview.Removal, _ int) bool { return n.NodePool == p.Name })
	for _, by := range [][2]string{
		{preview.Pruned, "would be removed with the pool."},
		{preview.ScaledDown, "would be removed by the scale-down."},
		{preview.Consolidated, "would be replaced or removed by consolidation."},
	} {
		if n := lo.CountBy(removed, func(n preview.Removal) bool { return n.Reason == by[0] && !n.Example }); n > 0 {
			lines = append(lines, some(n, by[1]))
		}
	}
	own := lo.Filter(v.Nodes, func(d preview.Drift, _ int) bool { return d.NodePool == p.Name })
	if slices.ContainsFunc(own, func(d preview.Drift) bool { return d.Reason == preview.Unknown }) {
		lines = append(lines, fmt.Sprintf("NodePool %s: some of its nodes could not be judged, and may be replaced.",
			p.Name))
	}
	if len(lines) == 0 && len(own)+len(removed) > 0 {
		lines = append(lines, fmt.Sprintf("NodePool %s: any such node that it has would be %s.",
			p.Name, lo.Ternary(len(own) > 0, "replaced", "removed")))
	}
	return lines
}

// quiet is the line for a change that takes no node, or "". It is an all-clear only if nothing is wrong or left out.
func (v diffView) quiet() (line string, allClear bool) {
	switch {
	case len(v.Nodes)+len(v.Removed) > 0:
		return "", false
	case len(v.Problems) > 0:
		return "The running nodes would stay, but the change has problems.", false
	case len(v.Unchecked) > 0:
		return "No replacement was found, but not everything was checked.", false
	}
	return "No node would be replaced.", true
}

func (v diffView) costLines() (lines []string) {
	c := v.Cost
	if c == nil {
		return []string{"The cost is not known."}
	}
	hourly := func(amount float64) string { return money(amount, 4, c.Estimated) }
	switch {
	case c.NodesBefore+c.NodesAfter == 0:
		lines = append(lines, "There is no cost to compare, since no node is needed before or after.")
	case c.Change == 0:
		lines = append(lines, fmt.Sprintf("The cost stays at %s %s an hour.", hourly(c.After), c.Currency))
	default:
		monthly := max(c.Change, -c.Change) * bill.HoursPerMonth
		lines = append(lines, fmt.Sprintf("The cost %s from %s to %s %s an hour, by %s a month, on %s in place of %d.",
			lo.Ternary(c.Change > 0, "rises", "falls"), hourly(c.Before), hourly(c.After), c.Currency,
			money(monthly, 2, c.Estimated), count(c.NodesAfter, "node"), c.NodesBefore))
	}
	if c.Now != c.Before {
		lines = append(lines, fmt.Sprintf("That counts what Karpenter would do anyway. Just now it is %s.",
			hourly(c.Now)))
	}
	if c.Estimated {
		lines = append(lines, bill.EstimateNote(c.Assumes))
	}
	return lines
}

func wording(f change.Finding) string {
	return map[change.Kind]string{change.Broken: "After this change, ", change.Unchecked: "Not checked: "}[f.Kind] +
		f.Message
}

func (v diffView) draw(page *term.Page) {
	if rows := v.rows(); len(rows) > 0 {
		page.Table(diffColumns, lo.Map(rows, func(row []string, _ int) []term.Span {
			return append(plain(row[0], row[1]), term.Yellow.Text(row[2]), term.Plain.Text(row[3]))
		}))
		page.Line()
	}
	for _, p := range v.Pools {
		for _, line := range v.sentences(p) {
			page.Line(term.Bold.Text(line))
		}
	}
	if line, allClear := v.quiet(); line != "" {
		page.Line(lo.Ternary(allClear, term.Green, term.Yellow).Text(line))
	}
	for i, line := range v.costLines() {
		page.Line(lo.Ternary(i == 0, term.Bold, term.Dim).Text(line))
	}
	styles := map[change.Kind]term.Style{change.Unchecked: term.Yellow, change.Broken: term.Red}
	for _, kind := range []change.Kind{change.Note, change.Unchecked, change.Broken} {
		for _, f := range v.Findings {
			if f.Kind == kind {
				page.Line(styles[kind].Text(wording(f)))
			}
		}
	}
}

// review attaches each finding to the object in the files that it is about.
func (v diffView) review(set *manifest.Set) review.Review {
	r := review.Review{Title: "tenon diff", Columns: diffColumns, Rows: v.rows()}
	add := func(level review.Level, rule, message string, objects ...string) {
		r.Findings = append(r.Findings, reviewFinding(level, rule, message, set.Locate(objects...)))
	}
	for _, p := range v.Pools {
		// A class's reasons for drift are for its own lines.
		objects := []string{"NodePool " + p.Name, v1.Kind + " " + p.Class}
		first, _ := lo.Find(v.Nodes, func(d preview.Drift) bool { return d.NodePool == p.Name })
		if strings.HasSuffix(first.Reason, "Drift") {
			slices.Reverse(objects)
		}
		for _, line := range v.sentences(p) {
			add(review.Warning, "replacement", line, objects...)
		}
	}
	levels := map[change.Kind]review.Level{
		change.Broken: review.Error, change.Unchecked: review.Warning, change.Note: review.Note,
	}
	for _, f := range v.Findings {
		add(levels[f.Kind], string(f.Kind), wording(f), f.Object)
	}
	if line, _ := v.quiet(); line != "" {
		r.Summary = append(r.Summary, line)
	}
	if cost := v.costLines(); v.Cost != nil && v.Cost.Change > 0 {
		add(review.Warning, "cost", strings.Join(cost, " "))
	} else {
		r.Summary = append(r.Summary, strings.Join(cost, " "))
	}
	return r
}
