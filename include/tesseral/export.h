#ifndef TESSERAL_EXPORT_H
#define TESSERAL_EXPORT_H

/* Marks the symbols that the shared library exports. Everything else is hidden. */
#define TESSERAL_API __attribute__((visibility("default")))

#endif
