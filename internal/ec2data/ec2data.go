// Package ec2data embeds a recording of EC2's instance type catalog for us-east-1.
package ec2data

import (
	"bytes"
	"compress/gzip"
	_ "embed"
	"io"
	"strings"
)

// Region is where the catalog was recorded.
const Region = "us-east-1"

var (
	//go:embed instance-types.json.gz
	instanceTypes []byte
	//go:embed zones.tsv
	zones string
)

// InstanceTypesJSON returns the document {"InstanceTypes":[...]}, which unmarshals into the SDK's
// DescribeInstanceTypesOutput. Each call decompresses a new copy.
func InstanceTypesJSON() []byte {
	r, err := gzip.NewReader(bytes.NewReader(instanceTypes))
	if err != nil {
		panic("ec2data: the embedded catalog is corrupt: " + err.Error())
	}
	doc, err := io.ReadAll(r)
	if err != nil {
		panic("ec2data: the embedded catalog is corrupt: " + err.Error())
	}
	return doc
}

// Zones returns, by instance type, the names of the zones that offer it. Types that the region does not
// sell are absent.
func Zones() map[string][]string {
	_, rows, _ := strings.Cut(zones, "\n")
	byType := map[string][]string{}
	for row := range strings.Lines(rows) {
		name, letters, _ := strings.Cut(strings.TrimSpace(row), "\t")
		for _, letter := range letters {
			byType[name] = append(byType[name], Region+string(letter))
		}
	}
	return byType
}
