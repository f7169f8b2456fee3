// Package crds holds the CustomResourceDefinitions that Tenon needs: the
// EC2NodeClass, and those of the Karpenter core with a rule for our labels.
package crds

import (
	"embed"
	"fmt"
	"io/fs"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

//go:generate go run ../../../hack/crds -root ../../..

//go:embed *.yaml
var files embed.FS

// All returns a fresh copy of every definition.
func All() []*apiextensionsv1.CustomResourceDefinition {
	all, err := decode(files)
	if err != nil {
		panic(fmt.Sprintf("the embedded CRDs are damaged; run make generate: %v", err))
	}
	return all
}

func decode(dir fs.FS) ([]*apiextensionsv1.CustomResourceDefinition, error) {
	names, err := fs.Glob(dir, "*.yaml")
	if err != nil {
		return nil, err
	}
	all := make([]*apiextensionsv1.CustomResourceDefinition, len(names))
	for i, name := range names {
		data, err := fs.ReadFile(dir, name)
		if err != nil {
			return nil, err
		}
		if err := yaml.UnmarshalStrict(data, &all[i]); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return all, nil
}
