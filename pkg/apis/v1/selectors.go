package v1

// SubnetSelectorTerm matches subnets by ID or by tags.
type SubnetSelectorTerm struct {
	// ID is the ID of one subnet.
	// +kubebuilder:validation:Pattern=`subnet-[0-9a-z]+`
	ID string `json:"id,omitempty"`

	// Tags must all be on the subnet. The value "*" matches any value.
	// +kubebuilder:validation:MaxProperties=20
	// +kubebuilder:validation:XValidation:rule="self.all(k, k != '' && self[k] != '')",message="a key or value cannot be empty; use * to match any value"
	Tags map[string]string `json:"tags,omitempty"`
}

// SecurityGroupSelectorTerm matches security groups by ID, by name or by tags.
type SecurityGroupSelectorTerm struct {
	// ID is the ID of one security group.
	// +kubebuilder:validation:Pattern=`sg-[0-9a-z]+`
	ID string `json:"id,omitempty"`

	// Name is the group's own name, not its Name tag. It may hold the wildcards * and ?.
	Name string `json:"name,omitempty"`

	// Tags must all be on the group. The value "*" matches any value.
	// +kubebuilder:validation:MaxProperties=20
	// +kubebuilder:validation:XValidation:rule="self.all(k, k != '' && self[k] != '')",message="a key or value cannot be empty; use * to match any value"
	Tags map[string]string `json:"tags,omitempty"`
}

// AMISelectorTerm matches images by alias, ID or SSM parameter, or by name, owner and tags.
//
// +kubebuilder:validation:XValidation:rule="has(self.alias) || has(self.id) || has(self.name) || has(self.ssmParameter) || has(self.tags)",message="a term needs alias, id, name, ssmParameter or tags"
// +kubebuilder:validation:XValidation:rule="!has(self.id) || !(has(self.alias) || has(self.name) || has(self.owner) || has(self.tags))",message="a term with id cannot also have alias, name, owner or tags"
// +kubebuilder:validation:XValidation:rule="!has(self.alias) || !(has(self.name) || has(self.owner) || has(self.tags))",message="a term with alias cannot also have name, owner or tags"
type AMISelectorTerm struct {
	// Alias names an EKS-optimized image as family@version, such as al2023@v20250915
	// or bottlerocket@latest. With latest, every new release replaces your nodes.
	// The Windows families have only latest.
	// +kubebuilder:validation:MaxLength=30
	// +kubebuilder:validation:XValidation:rule="self.matches('^(al2|al2023|bottlerocket|windows(2019|2022|2025))@.+$')",message="must be family@version, where family is al2, al2023, bottlerocket, windows2019, windows2022 or windows2025"
	// +kubebuilder:validation:XValidation:rule="!self.startsWith('windows') || self.matches('^[^@]*@latest$')",message="the only version of a Windows alias is latest"
	Alias string `json:"alias,omitempty"`

	// ID is the ID of one image.
	// +kubebuilder:validation:Pattern=`ami-[0-9a-z]+`
	ID string `json:"id,omitempty"`

	// Name is the image's name. It may hold the wildcards * and ?.
	Name string `json:"name,omitempty"`

	// Owner is an account ID, or self, amazon or aws-marketplace. A term with a name
	// and no owner matches only your own images and Amazon's.
	Owner string `json:"owner,omitempty"`

	// SSMParameter is the name or ARN of a parameter whose value is an image ID.
	SSMParameter string `json:"ssmParameter,omitempty"`

	// Tags must all be on the image. The value "*" matches any value.
	// +kubebuilder:validation:MaxProperties=20
	// +kubebuilder:validation:XValidation:rule="self.all(k, k != '' && self[k] != '')",message="a key or value cannot be empty; use * to match any value"
	Tags map[string]string `json:"tags,omitempty"`
}

// CapacityReservationSelectorTerm matches active capacity reservations by ID, or
// by tags, match criteria and owner.
type CapacityReservationSelectorTerm struct {
	// ID is the ID of one reservation.
	// +kubebuilder:validation:Pattern=`^cr-[0-9a-z]+$`
	ID string `json:"id,omitempty"`

	// OwnerID is the AWS account that owns the reservation.
	// +kubebuilder:validation:Pattern=`^[0-9]{12}$`
	OwnerID string `json:"ownerID,omitempty"`

	// InstanceMatchCriteria picks reservations that any matching instance can use
	// (open), or only one that asks for them (targeted).
	// +kubebuilder:validation:Enum=open;targeted
	InstanceMatchCriteria string `json:"instanceMatchCriteria,omitempty"`

	// Tags must all be on the reservation. The value "*" matches any value.
	// +kubebuilder:validation:MaxProperties=20
	// +kubebuilder:validation:XValidation:rule="self.all(k, k != '' && self[k] != '')",message="a key or value cannot be empty; use * to match any value"
	Tags map[string]string `json:"tags,omitempty"`
}

// PlacementGroupSelector names one placement group.
//
// +kubebuilder:validation:XValidation:rule="has(self.name) != has(self.id)",message="set exactly one of name and id"
type PlacementGroupSelector struct {
	// Name is the name of the group.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name,omitempty"`

	// ID is the ID of the group.
	// +kubebuilder:validation:Pattern=`^pg-[0-9a-z]+$`
	ID string `json:"id,omitempty"`
}
