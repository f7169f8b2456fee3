package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/apis/v1alpha1"

	"github.com/karpenter-tenon/tenon/internal/cli/manifest"
	v1 "github.com/karpenter-tenon/tenon/pkg/apis/v1"
)

// files is the flags -f and --validate.
type files struct {
	paths      []string
	validation choice
}

func (f *files) bind(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&f.paths, "filename", "f", nil,
		"a file, a folder or - for standard input; may be repeated")
	_ = cmd.MarkFlagFilename("filename", "yaml", "yml", "json") // the flag exists
	f.validation.value = "strict"
	f.validation.bind(cmd, "validate", "", "what to do about an unknown field, as in kubectl",
		"strict", "warn", "ignore", "true", "false")
}

// strict reports whether an unknown field is an error.
func (f *files) strict() bool { return f.validation.value == "strict" || f.validation.value == "true" }

// read takes further paths as arguments, which is what a shell makes of -f *.yaml.
func (f *files) read(cmd *cobra.Command, more []string) (*manifest.Set, error) {
	if len(f.paths) == 0 {
		return nil, fmt.Errorf("name the manifests with -f; see `%s --help`", cmd.CommandPath())
	}
	mode, read := f.validation.value, manifest.ReadLeniently
	if f.strict() {
		read = manifest.Read
	}
	set, err := read(slices.Concat(f.paths, more), cmd.InOrStdin())
	if err == nil && (mode == "ignore" || mode == "false") {
		set.Dropped = nil
	}
	return set, err
}

// load is read for commands that cannot go on past an object that the API server would refuse.
func (f *files) load(cmd *cobra.Command, more []string) (*manifest.Set, error) {
	set, err := f.read(cmd, more)
	if err != nil {
		return nil, err
	}
	for _, p := range set.Dropped {
		warn(cmd, fmt.Sprintf("%s: %s: %s", p.Position, p.Object, p.Message))
	}
	if err = set.Err(); err != nil && strings.Contains(err.Error(), "unknown field") {
		err = fmt.Errorf("%w\n--validate=warn goes on without unknown fields", err)
	}
	return set, err
}

// karpenters returns the objects of Karpenter's own kinds.
func karpenters(set *manifest.Set) []client.Object {
	return lo.FilterMap(set.Objects, func(o *manifest.Object, _ int) (client.Object, bool) {
		switch o.Value.(type) {
		case *v1.EC2NodeClass, *karpv1.NodePool, *v1alpha1.NodeOverlay:
			return o.Value, true
		}
		return nil, false
	})
}

// selector is the flag -l.
type selector struct{ labels.Selector }

func (s *selector) bind(cmd *cobra.Command, usage string) {
	s.Selector = labels.Everything()
	cmd.Flags().VarP(s, "selector", "l", usage)
}

func (*selector) Type() string { return "string" }

func (s *selector) Set(text string) error {
	parsed, err := labels.Parse(text)
	if err == nil {
		s.Selector = parsed
	}
	return err
}

// choice is a flag that takes one of a few words.
type choice struct {
	value   string
	allowed []string
}

func (c *choice) String() string { return c.value }
func (*choice) Type() string     { return "string" }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.allowed, value) {
		return fmt.Errorf("must be one of %s", strings.Join(c.allowed, ", "))
	}
	c.value = value
	return nil
}

func (c *choice) bind(cmd *cobra.Command, name, shorthand, usage string, allowed ...string) {
	c.allowed = allowed
	cmd.Flags().VarP(c, name, shorthand, usage+": "+strings.Join(allowed, ", "))
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(allowed,
		cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}
