package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-tenon/tenon/internal/cli/account"
	"github.com/karpenter-tenon/tenon/internal/cli/change"
	"github.com/karpenter-tenon/tenon/internal/cli/kube"
	"github.com/karpenter-tenon/tenon/internal/cli/manifest"
	"github.com/karpenter-tenon/tenon/internal/cli/preview"
	v1 "github.com/karpenter-tenon/tenon/pkg/apis/v1"
)

type diffCommand struct {
	files  files
	aws    aws
	kube   kube.Flags
	output output

	from    []string
	failOn  []string
	options change.Options
}

func newDiff() *cobra.Command {
	var c diffCommand
	cmd := &cobra.Command{
		Use:   "diff -f FILES",
		Short: "Show what a change to pools or classes would replace, break and cost",
		Long: `Show what applying the files would do: the nodes that would be replaced or removed and why, the workloads
that would be left without a pool, and the change in cost. With --from, compare two sets of files, with no cluster.
AWS is read with --live, or when the cluster alone cannot tell, as when a selector changes.
The exit code is 1 if a node would go that would otherwise stay, or if something would stop working; see --fail-on.`,
		Example: `  tenon diff -f karpenter/ --prune
  tenon diff -f class.yaml --context prod -o json | jq '.nodes[].node'
  tenon diff --from main/karpenter -f karpenter -o markdown --fail-on broken,cost=10%`,
		RunE: c.run,
	}
	c.files.bind(cmd)
	c.aws.bind(cmd)
	c.kube.Bind(cmd.Flags())
	c.output.bind(cmd, reviewFormats...)
	flags := cmd.Flags()
	flags.StringArrayVar(&c.from, "from", nil, "the files as they were, in place of a cluster; may be repeated")
	flags.BoolVar(&c.options.Prune, "prune", false, "delete the pools, classes and overlays that the files lack")
	flags.DurationVar(&c.options.Timeout, "timeout", time.Minute, "how long the scheduler may take")
	flags.StringSliceVar(&c.failOn, "fail-on", []string{"broken", "replacement"},
		"what makes the exit code 1: "+failOnValues)
	return cmd
}

func (c *diffCommand) run(cmd *cobra.Command, args []string) error {
	fails, err := parseFailOn(c.failOn)
	if err != nil {
		return err
	}
	warnOfNamespace(cmd, &c.kube)
	set, err := c.files.load(cmd, args)
	if err != nil {
		return err
	}
	compare := c.withCluster
	if len(c.from) > 0 {
		compare = c.withFiles
	}
	result, acct, err := compare(cmd, set)
	if err != nil {
		return err
	}
	if result.Cost != nil {
		result.Cost.Currency, result.Cost.Assumes = acct.Currency(), acct.Assumes
	}
	view := diffView{result}
	return showForReview(cmd, &c.output, result, view.draw, view.review(set), fails(result))
}

var errNothingToCompare = errors.New("the files have no NodePool, EC2NodeClass or NodeOverlay")

func (c *diffCommand) withFiles(cmd *cobra.Command, set *manifest.Set) (*change.Result, *account.Account, error) {
	earlier := files{paths: c.from, validation: c.files.validation}
	if earlier.strict() { // or the change that removes an unknown field could never pass
		earlier.validation.value = "warn"
	}
	old, err := earlier.load(cmd, nil)
	if err != nil {
		return nil, nil, fmt.Errorf("--from: %w", err)
	}
	if len(karpenters(set))+len(karpenters(old)) == 0 {
		return nil, nil, errNothingToCompare
	}
	var from, to change.Files
	if from.Pods, from.Others, err = old.Expand(); err != nil {
		return nil, nil, fmt.Errorf("--from: %w", err)
	}
	if to.Pods, to.Others, err = set.Expand(); err != nil {
		return nil, nil, err
	}
	acct, err := c.aws.account(cmd, slices.Concat(from.Others, to.Others))
	if err != nil {
		return nil, nil, err
	}
	result, err := during(cmd, "Comparing", func() (*change.Result, error) {
		return change.BetweenFiles(cmd.Context(), acct, from, to, c.options.Timeout)
	})
	if err != nil {
		return nil, nil, err
	}
	for _, skipped := range set.Uncounted() {
		result.Addf(change.Unchecked, skipped.Object, "%s is not counted: %s.", skipped.Object, skipped.Message)
	}
	return result, acct, nil
}

func (c *diffCommand) withCluster(cmd *cobra.Command, set *manifest.Set) (*change.Result, *account.Account, error) {
	if len(karpenters(set)) == 0 {
		return nil, nil, errNothingToCompare
	}
	cluster, snapshot, err := readCluster(cmd, &c.kube)
	if err != nil {
		return nil, nil, err
	}
	acct, err := c.account(cmd, snapshot, manifest.All[*v1.EC2NodeClass](set))
	if err != nil {
		return nil, nil, err
	}
	c.options.Upgrade = acct.Cluster.Version() != cluster.Version
	result, err := during(cmd, "Comparing", func() (*change.Result, error) {
		return change.InCluster(cmd.Context(), acct, snapshot.Objects(), karpenters(set), c.options)
	})
	if err != nil {
		return nil, nil, err
	}
	if set.HasWorkloads() {
		result.Addf(change.Note, "", "The cluster's own pods count, and not the workloads in the files. "+
			"--from compares those.")
	}
	if acct.Settings.Core.FeatureGates.CapacityBuffer && cluster.HasBuffers(cmd.Context()) {
		result.Addf(change.Unchecked, "",
			"The room that CapacityBuffers keep is left out of consolidation and the cost.")
	}
	return result, acct, nil
}

// account does without AWS as long as the status of the classes and the built-in catalog can stand in for it.
func (c *diffCommand) account(
	cmd *cobra.Command, snapshot *kube.Snapshot, classes []*v1.EC2NodeClass,
) (*account.Account, error) {
	why := ""
	for _, class := range classes {
		old := snapshot.Class(class.Name)
		if old == nil || preview.Unready(old) != nil || len(change.ChangedSelectors(&old.Spec, &class.Spec)) > 0 {
			why = fmt.Sprintf("the selectors of EC2NodeClass %s have to be resolved", class.Name)
		}
	}
	if why == "" {
		acct, err := c.aws.account(cmd, snapshot.Objects())
		if err != nil || c.aws.live || !slices.ContainsFunc(snapshot.Claims.Items, func(claim karpv1.NodeClaim) bool {
			known := acct.Catalog().Lookup(claim.Labels[corev1.LabelInstanceTypeStable]) != nil
			return claim.Status.ProviderID != "" && !known
		}) {
			return acct, err
		}
		why = "the cluster has an instance type that is newer than the built-in catalog"
	}
	c.aws.live = true
	acct, err := c.aws.account(cmd, nil)
	if err != nil {
		return nil, fmt.Errorf("%s, which needs AWS: %w", why, err)
	}
	return acct, nil
}

const failOnValues = "broken, replacement, cost, a rise such as cost=10%, unchecked, or none"

// parseFailOn returns the test that --fail-on asks for.
func parseFailOn(values []string) (func(*change.Result) bool, error) {
	if len(values) == 0 { // as from a variable that is not set
		return nil, errors.New("--fail-on is empty, but takes " + failOnValues)
	}
	var tests []func(*change.Result) bool
	for _, value := range values {
		kind, limit, limited := strings.Cut(strings.TrimSpace(value), "=")
		percent, err := strconv.ParseFloat(strings.TrimSuffix(limit, "%"), 64)
		isPercent := err == nil && strings.HasSuffix(limit, "%") && percent >= 0
		switch {
		case limited && (kind != "cost" || !isPercent):
			return nil, fmt.Errorf("--fail-on has %q, but a limit is of the form cost=10%%", value)
		case kind == "broken":
			tests = append(tests, func(r *change.Result) bool { return len(r.Problems) > 0 })
		case kind == "replacement":
			tests = append(tests, (*change.Result).Replaces)
		case kind == "unchecked":
			tests = append(tests, func(r *change.Result) bool { return len(r.Unchecked) > 0 })
		case kind == "cost":
			// A cost that is not known may have risen.
			tests = append(tests, func(r *change.Result) bool {
				return r.Cost == nil || r.Cost.Change > r.Cost.Before*percent/100
			})
		case kind != "none":
			return nil, fmt.Errorf("--fail-on has %q, but takes %s", value, failOnValues)
		}
	}
	return func(r *change.Result) bool {
		return slices.ContainsFunc(tests, func(test func(*change.Result) bool) bool { return test(r) })
	}, nil
}
