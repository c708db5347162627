/* lapack_faults.h: reports the LAPACK routines into which a FAULT_LAPACK has been injected. */
#pragma once

/* Prints the failure count of each routine that has failed, and returns the number of such routines. */
int report_failed_lapack_routines(void);
