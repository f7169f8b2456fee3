package account

import (
	"cmp"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	"github.com/spf13/pflag"
	coreoptions "sigs.k8s.io/karpenter/pkg/operator/options"

	"github.com/karpenter-tenon/tenon/pkg/model/family"
)

// Settings are those of the controller that shape a node or a plan, under the controller's own flags.
type Settings struct {
	Region string
	// Zones are those that have a subnet, offline.
	Zones             []string
	KubernetesVersion string

	ClusterName, ClusterEndpoint, ClusterCABundle, ClusterCIDR, ClusterDNS string

	MemoryOverhead                                  float64
	ReservedENIs                                    int
	PriceFile                                       string
	FeatureGates, PreferencePolicy, MinValuesPolicy string
}

// Bind adds the flags.
func (s *Settings) Bind(flags *pflag.FlagSet) {
	flags.StringVar(&s.Region, "region", "", "AWS region (default: offline, that of the pools' zones or us-east-1; otherwise the SDK's)")
	flags.StringSliceVar(&s.Zones, "zones", nil, "offline, the zones that have a subnet (default: a, b and c, and any that a pool names)")
	flags.StringVar(&s.KubernetesVersion, "kubernetes-version", "", "version that image aliases are resolved for, such as 1.34")
	flags.StringVar(&s.ClusterName, "cluster-name", "", "the cluster's name; with --live, EKS then gives its other facts")
	flags.StringVar(&s.ClusterEndpoint, "cluster-endpoint", "", "the API server's URL, for user data")
	flags.StringVar(&s.ClusterCABundle, "cluster-ca-bundle", "", "the API server's certificate authority in base64, for user data")
	flags.StringVar(&s.ClusterCIDR, "cluster-cidr", "", "the service CIDR, for user data")
	flags.StringVar(&s.ClusterDNS, "cluster-dns", "", "the address of the DNS service (default: the tenth of the service CIDR)")
	flags.StringVar(&s.PriceFile, "price-file", "", "as the controller's flag")
	flags.Float64Var(&s.MemoryOverhead, "vm-memory-overhead-percent", 0.075, "as the controller's flag")
	flags.IntVar(&s.ReservedENIs, "reserved-enis", 0, "as the controller's flag")
	flags.StringVar(&s.FeatureGates, "feature-gates", "NodeOverlay=true,StaticCapacity=true", "as the controller's flag")
	flags.StringVar(&s.PreferencePolicy, "preference-policy", "Respect", "as the controller's flag: Respect or Ignore")
	flags.StringVar(&s.MinValuesPolicy, "min-values-policy", "Strict", "as the controller's flag: Strict or BestEffort")
}

var (
	minorVersion = regexp.MustCompile(`^1\.\d+$`)
	regionName   = regexp.MustCompile(`^[a-z]+(-[a-z]+)+-\d+`)
)

// core checks the settings, and returns the core's share of them.
func (s Settings) core() (coreoptions.Options, error) {
	gates, err := coreoptions.ParseFeatureGates(s.FeatureGates)
	opts := coreoptions.Options{
		CPURequests: 1000, IgnoreDRARequests: true, FeatureGates: gates,
		PreferencePolicy: coreoptions.PreferencePolicy(s.PreferencePolicy), MinValuesPolicy: coreoptions.MinValuesPolicy(s.MinValuesPolicy),
	}
	switch {
	case err != nil:
		return opts, fmt.Errorf("--feature-gates: %w", err)
	case opts.PreferencePolicy != coreoptions.PreferencePolicyRespect && opts.PreferencePolicy != coreoptions.PreferencePolicyIgnore:
		return opts, fmt.Errorf("--preference-policy is %q, but must be Respect or Ignore", s.PreferencePolicy)
	case opts.MinValuesPolicy != coreoptions.MinValuesPolicyStrict && opts.MinValuesPolicy != coreoptions.MinValuesPolicyBestEffort:
		return opts, fmt.Errorf("--min-values-policy is %q, but must be Strict or BestEffort", s.MinValuesPolicy)
	case s.KubernetesVersion != "" && !minorVersion.MatchString(s.KubernetesVersion):
		return opts, fmt.Errorf("--kubernetes-version is %q, but must be of the form 1.34", s.KubernetesVersion)
	case regionName.FindString(s.Region) != s.Region:
		return opts, fmt.Errorf("--region is %q, but must be of the form eu-west-1", s.Region)
	case s.ReservedENIs < 0:
		return opts, fmt.Errorf("--reserved-enis is %d, but cannot be negative", s.ReservedENIs)
	case s.MemoryOverhead >= 0 && s.MemoryOverhead < 1:
		return opts, nil
	}
	return opts, fmt.Errorf("--vm-memory-overhead-percent is %v, but must be a fraction from 0 to below 1, such as 0.075", s.MemoryOverhead)
}

// cluster returns what nodes are told, with placeholders for what has not been given.
func (s Settings) cluster() (c family.Cluster, err error) {
	c = family.Cluster{
		Name:        cmp.Or(s.ClusterName, "example"),
		Endpoint:    cmp.Or(s.ClusterEndpoint, "https://example.invalid"),
		ServiceCIDR: cmp.Or(s.ClusterCIDR, "10.100.0.0/16"),
		// As long as a real one, so that user data that would be too large is so here too.
		CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: []byte(strings.Repeat("placeholder ", 65))}),
	}
	if endpoint, err := url.Parse(c.Endpoint); err != nil || !endpoint.IsAbs() || endpoint.Hostname() == "" {
		return c, fmt.Errorf("--cluster-endpoint is %q, but must be a URL such as https://host", c.Endpoint)
	}
	if s.ClusterCABundle != "" {
		if c.CABundle, err = base64.StdEncoding.DecodeString(strings.Join(strings.Fields(s.ClusterCABundle), "")); err != nil {
			return c, errors.New("--cluster-ca-bundle is not base64")
		}
	}
	services, err := netip.ParsePrefix(c.ServiceCIDR)
	if err != nil {
		return c, fmt.Errorf("--cluster-cidr is %q, but must be a range such as 10.100.0.0/16", c.ServiceCIDR)
	}
	c.DNS = services.Masked().Addr()
	for range 10 {
		c.DNS = c.DNS.Next()
	}
	if s.ClusterDNS != "" {
		if c.DNS, err = netip.ParseAddr(s.ClusterDNS); err != nil {
			return c, fmt.Errorf("--cluster-dns is %q, but must be an IP address", s.ClusterDNS)
		}
	}
	return c, nil
}

// versionFor returns the Kubernetes version to resolve an alias for. If none was given, it is one that has the family.
func (s Settings) versionFor(f family.Family) string {
	const usual = "1.34"
	if s.KubernetesVersion != "" {
		return s.KubernetesVersion
	}
	for _, version := range []string{usual, "1.35", "1.32"} {
		if _, err := f.Images(version, "latest"); err == nil {
			return version
		}
	}
	return usual
}
