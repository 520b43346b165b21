"""DICOM. Series of slices need SimpleITK only; every other object needs pydicom, the extra `dicom`."""
