package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/samber/lo"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/karpenter-tenon/tenon/internal/cli/kube"
	"github.com/karpenter-tenon/tenon/internal/cli/term"
	"github.com/karpenter-tenon/tenon/internal/history"
)

type historyCommand struct {
	kube         kube.Flags
	output       output
	since        model.Duration // which, unlike time.Duration, takes days
	pool, reason string
}

type historyResult struct {
	Nodes []history.Entry `json:"nodes"`
	// Recorded counts the whole record, and Since is when its oldest node was deleted.
	Recorded int       `json:"recorded"`
	Since    time.Time `json:"recordedSince,omitzero"`
}

func newHistory() *cobra.Command {
	var c historyCommand
	cmd := &cobra.Command{
		Use:   "history",
		Short: "List the nodes that have ended, and why",
		Long: fmt.Sprintf(`List the last %d nodes that have ended, oldest first, with their price, lifetime, reason and
replacements. "explain node" gives the details of one.`, history.MaxEntries),
		Example: `  tenon history --since 12h
  tenon history --nodepool default --reason Drifted -o json`,
		Args: cobra.NoArgs, RunE: c.run,
	}
	c.kube.Bind(cmd.Flags())
	c.output.bind(cmd)
	cmd.Flags().Lookup("namespace").Usage = "the controller's namespace, if you may not list ConfigMaps in all"
	cmd.Flags().Var(&c.since, "since", "only nodes that were deleted within this time, such as 12h or 7d")
	cmd.Flags().Lookup("since").DefValue = "" // rather than 0s
	cmd.Flags().StringVar(&c.pool, "nodepool", "", "only the nodes of this NodePool")
	cmd.Flags().StringVar(&c.reason, "reason", "", "only nodes that ended for this reason, such as Drifted")
	return cmd
}

func (c *historyCommand) run(cmd *cobra.Command, _ []string) error {
	cluster, err := connect(cmd, &c.kube)
	if err != nil {
		return err
	}
	entries, err := cluster.History(cmd.Context())
	if err != nil {
		return err
	}
	warnIfAbsent(cmd, entries, "NodePool", c.pool, func(e history.Entry) string { return e.NodePool })
	warnIfAbsent(cmd, entries, "reason", c.reason, func(e history.Entry) string { return e.Reason })
	result := historyResult{Nodes: lo.Filter(entries, func(e history.Entry, _ int) bool {
		return (c.since == 0 || time.Since(e.Deleted) <= time.Duration(c.since)) &&
			(c.pool == "" || strings.EqualFold(e.NodePool, c.pool)) &&
			(c.reason == "" || strings.EqualFold(e.Reason, c.reason))
	})}
	result.Recorded, result.Since = len(entries), lo.FirstOrEmpty(entries).Deleted
	return show(cmd, &c.output, result, result.draw, false)
}

// warnIfAbsent lists the values that the record has for a field, so that a typo does not read as "nothing happened".
func warnIfAbsent(cmd *cobra.Command, entries []history.Entry, field, want string, of func(history.Entry) string) {
	values := lo.Compact(lo.UniqMap(entries, func(e history.Entry, _ int) string { return of(e) }))
	found := slices.ContainsFunc(values, func(value string) bool { return strings.EqualFold(value, want) })
	if want != "" && len(values) > 0 && !found {
		slices.Sort(values)
		warn(cmd, fmt.Sprintf("the record has no %s %q, only %s", field, want, strings.Join(values, ", ")))
	}
}

func (r historyResult) draw(page *term.Page) {
	var rows [][]term.Span
	for _, e := range r.Nodes {
		price := "-"
		if e.HourlyCost > 0 {
			price = money(e.HourlyCost, 4, e.Estimated)
		}
		lifetime := duration.HumanDuration(e.Lifetime())
		if e.Ended.IsZero() {
			lifetime = "terminating"
		}
		rows = append(rows, plain(e.Deleted.Format(time.RFC3339), e.Name(), cmp.Or(e.NodePool, "-"), e.InstanceType,
			e.CapacityType, price, lifetime, e.Reason, cmp.Or(strings.Join(e.ReplacedBy, ", "), "-")))
	}
	if len(rows) > 0 {
		page.Table([]string{
			"DELETED", "NODE", "NODEPOOL", "TYPE", "MARKET", "HOURLY", "LIFETIME", "REASON", "REPLACED BY",
		}, rows)
		page.Line()
	}
	var reasons []string
	for reason, n := range lo.CountValuesBy(r.Nodes, func(e history.Entry) string { return e.Reason }) {
		reasons = append(reasons, fmt.Sprintf(", %s %d", reason, n))
	}
	slices.Sort(reasons)
	page.Line(term.Bold.Text(count(len(r.Nodes), "node") + strings.Join(reasons, "")))
	if r.Recorded > len(r.Nodes) || r.Recorded >= history.MaxEntries {
		page.Line(term.Dim.Textf("The record has %s in all, and goes back to %s.",
			count(r.Recorded, "node"), r.Since.Format(time.RFC3339)))
	}
}
