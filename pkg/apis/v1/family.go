package v1

import "strings"

// AMIFamily is a kind of node operating system.
//
// +kubebuilder:validation:Enum=AL2;AL2023;Bottlerocket;Custom;Windows2019;Windows2022;Windows2025
type AMIFamily string

// The AMI families.
const (
	AMIFamilyAL2          AMIFamily = "AL2"
	AMIFamilyAL2023       AMIFamily = "AL2023"
	AMIFamilyBottlerocket AMIFamily = "Bottlerocket"
	AMIFamilyWindows2019  AMIFamily = "Windows2019"
	AMIFamilyWindows2022  AMIFamily = "Windows2022"
	AMIFamilyWindows2025  AMIFamily = "Windows2025"
	AMIFamilyCustom       AMIFamily = "Custom"
)

var aliasFamilies = map[string]AMIFamily{
	"al2":          AMIFamilyAL2,
	"al2023":       AMIFamilyAL2023,
	"bottlerocket": AMIFamilyBottlerocket,
	"windows2019":  AMIFamilyWindows2019,
	"windows2022":  AMIFamilyWindows2022,
	"windows2025":  AMIFamilyWindows2025,
}

// Alias is a parsed image alias.
//
// +kubebuilder:object:generate=false
type Alias struct {
	Family AMIFamily
	// Version is "latest" or a release of the family.
	Version string
}

// String returns the alias as it is written in a selector term.
func (a Alias) String() string { return strings.ToLower(string(a.Family)) + "@" + a.Version }

// Alias returns the class's image alias, if it has one.
func (s *EC2NodeClassSpec) Alias() (Alias, bool) {
	for _, term := range s.AMISelectorTerms {
		name, version, _ := strings.Cut(term.Alias, "@")
		if family, ok := aliasFamilies[name]; ok && version != "" {
			return Alias{Family: family, Version: version}, true
		}
	}
	return Alias{}, false
}

// Family returns the family that nodes boot as: amiFamily, else that of the
// alias. A spec with neither, which admission refuses, is Custom.
func (s *EC2NodeClassSpec) Family() AMIFamily {
	if s.AMIFamily != "" {
		return s.AMIFamily
	}
	if alias, ok := s.Alias(); ok {
		return alias.Family
	}
	return AMIFamilyCustom
}
