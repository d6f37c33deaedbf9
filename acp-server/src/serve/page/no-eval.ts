// Imported first. Zod otherwise tries `eval` as each schema is made, which the page's policy reports as a violation.
import * as z from "zod";

z.config({ jitless: true });
