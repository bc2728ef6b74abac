#define SIZE 4
#define SIZE 8
#pragma OPENCL EXTENSION cl_vendor_magic : enable
#pragma some unknown pragma
int nothing(global const int *in) __attribute__((shiny));
int nothing(global const int *in) {
	char small = 1000, pair[2] = {1, 2, 3};
	global float *other = in;
	global int *writable = in;
	if (small = pair[5]) small /= 0;
	printf("%f %d\n", small); /* café */ small == 1;
}
