#include "ectrans/version.h"

extern "C" {

// fiat's own header for these is not always installed.
const char* fiat_version();
const char* fiat_version_str();
unsigned int fiat_version_int();
const char* fiat_git_sha1();
const char* fiat_git_sha1_abbrev(unsigned int length);

const char* ectrans_version() { return TESSERAL_ECTRANS_VERSION; }
const char* ectrans_version_str() { return TESSERAL_ECTRANS_VERSION; }
unsigned int ectrans_version_int() {
  return 10000U * (ectrans_version()[0] - '0') + 100U * (ectrans_version()[2] - '0');
}
const char* ectrans_git_sha1() { return "not available"; }
const char* ectrans_git_sha1_abbrev(unsigned int /*length*/) { return ectrans_git_sha1(); }

const char* ectrans_fiat_version() { return fiat_version(); }
const char* ectrans_fiat_version_str() { return fiat_version_str(); }
unsigned int ectrans_fiat_version_int() { return fiat_version_int(); }
const char* ectrans_fiat_git_sha1() { return fiat_git_sha1(); }
const char* ectrans_fiat_git_sha1_abbrev(unsigned int length) { return fiat_git_sha1_abbrev(length); }
}
