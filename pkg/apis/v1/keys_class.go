package v1

// AnnotationImageHold is on an EC2NodeClass while it keeps the images that another provider resolved for its alias.
// Removing it lets the alias move on at once.
const AnnotationImageHold = "tenon.sh/image-hold"
