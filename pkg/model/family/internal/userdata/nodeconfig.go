package userdata

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"

	"github.com/pelletier/go-toml/v2"
	k8sjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

// NodeConfigVersion is the only API version that nodeadm reads.
const NodeConfigVersion = "node.eks.aws/v1alpha1"

// NodeConfig is what one of the user's NodeConfigs tells the kubelet.
type NodeConfig struct {
	// Config comes from spec.kubelet.config.
	Config Kubelet
	// Flags come from spec.kubelet.flags, and outrank every configuration file.
	Flags Kubelet
	// Taints is the value of the flag --register-with-taints, or nil.
	Taints *string
}

// nodeConfigDocument has the fields whose types are checked. Like nodeadm, it
// ignores the ones that it does not know.
type nodeConfigDocument struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Spec       struct {
		Cluster struct {
			Name     string `json:"name"`
			Endpoint string `json:"apiServerEndpoint"`
			CIDR     string `json:"cidr"`
		} `json:"cluster"`
		Containerd struct {
			Config          string   `json:"config"`
			BaseRuntimeSpec struct{} `json:"baseRuntimeSpec"`
		} `json:"containerd"`
		Instance struct {
			LocalStorage struct {
				Strategy string `json:"strategy"`
			} `json:"localStorage"`
		} `json:"instance"`
		Kubelet struct {
			Config Kubelet  `json:"config"`
			Flags  []string `json:"flags"`
		} `json:"kubelet"`
		FeatureGates map[string]bool `json:"featureGates"`
	} `json:"spec"`
}

// readNodeConfig decodes with the libraries that nodeadm uses, so the two agree
// on duplicate keys, letter case and YAML's booleans.
func readNodeConfig(t Text) (NodeConfig, error) {
	if expandsTooFar(t.String()) {
		return NodeConfig{}, t.errorf(t.find("*"), "YAML aliases expand this document too far")
	}
	data, err := yaml.YAMLToJSON([]byte(t.String()))
	if err != nil {
		return NodeConfig{}, t.yamlError(err, func(s string) error {
			if expandsTooFar(s) {
				return ErrTooLarge
			}
			_, err := yaml.YAMLToJSON([]byte(s))
			return err
		})
	}
	var document nodeConfigDocument
	if err := k8sjson.Unmarshal(data, &document); err != nil {
		return NodeConfig{}, t.typeError(err)
	}
	if document.APIVersion != NodeConfigVersion {
		return NodeConfig{}, t.errorf(t.find("apiVersion"), "a NodeConfig needs `apiVersion: %s`", NodeConfigVersion)
	}
	if document.Kind != "NodeConfig" {
		return NodeConfig{}, t.errorf(t.find("kind"), "a NodeConfig needs `kind: NodeConfig`")
	}

	containerd := document.Spec.Containerd.Config
	if err := toml.Unmarshal([]byte(containerd), new(tomlTable)); err != nil {
		inner := split(containerd).tomlError(err)
		at := t.find("containerd", "config", strings.TrimSpace(inner.Text))
		return NodeConfig{}, t.errorf(at, "in spec.containerd.config, %s", inner.Cause)
	}
	config := NodeConfig{Config: document.Spec.Kubelet.Config}
	if err := config.Config.invalid(); err != nil {
		return NodeConfig{}, t.errorf(t.find("kubelet", err.table.field, err.key), "%v", err)
	}
	return config, config.readFlags(t, document.Spec.Kubelet.Flags)
}

func (t Text) typeError(err error) *Error {
	var mismatch *json.UnmarshalTypeError
	if !errors.As(err, &mismatch) || mismatch.Field == "" {
		return t.errorf(t.significant(), "a NodeConfig must be a YAML or JSON mapping")
	}
	want := "a mapping"
	switch mismatch.Type.Kind() {
	case reflect.String:
		want = "a string (quote it)"
	case reflect.Int32:
		want = "an integer"
	case reflect.Bool:
		want = "true or false"
	case reflect.Slice:
		want = "a list"
	}
	return t.errorf(t.find(strings.Split(mismatch.Field, ".")...), "%s needs %s where it has a YAML %s", mismatch.Field, want, mismatch.Value)
}

// readFlags sees flags as the kubelet will: nodeadm joins them into one line,
// which systemd splits at spaces and strips of quotes.
func (c *NodeConfig) readFlags(t Text, flags []string) error {
	words := strings.Fields(strings.NewReplacer(`"`, "", `'`, "").Replace(strings.Join(flags, " ")))
	for i, word := range words {
		flag, value, joined := strings.Cut(word, "=")
		name, ok := strings.CutPrefix(flag, "--")
		if !ok {
			continue
		}
		if !joined && i+1 < len(words) && !strings.HasPrefix(words[i+1], "--") {
			value = words[i+1]
		}
		if name == "register-with-taints" {
			c.Taints = &value
		} else if err := c.Flags.setFlag(name, value); err != nil {
			return t.errorf(t.find("flags", flag), "%v", err)
		}
	}
	return nil
}
