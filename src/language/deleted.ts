import { termsOf } from "../schema/words.js";

const DELETED =
  /delet|remov|discard|trashed|lösch|elimin|borrad|supprim|effac|exclu[ií]d[oa]|apagad|verwijder|usuni|slettet|raderad|удал[её]н|删除|刪除|削除|삭제/i;
const LEFT_OUT =
  /(?<!\p{L})(?:(?<!or |oder |o |ou |или )(?:not|never|non|nicht|no|não|niet|не)(?!\p{L})(?! (?:filter|exclu|leave|ignore))|(?<!not |n['’]t )(?:exclud|exclu[yi][ea]n|ignor(?:e|ing)(?! whether))|undelet|неудал|(?:without(?! filter| exclud)|except|ohne|außer|sin|sans|senza|sem|zonder|без|кроме)(?!\p{L}))|n['’]t (?:been|delet|includ|count)|不包|不含|未[删刪削]|排除|除く|除い|除外|제외/iu;

/** Whether a question speaks of rows that are marked by this column, and not so as to leave them out. */
export function wantsDeletedRows(question: string, mark: string): boolean {
  const own = termsOf(mark.replace(/date|time(stamp)?|flag/gi, " "));
  // "Customers with no orders, deleted ones too" negates something else.
  const clauses = question.split(/[,;(，（]/);
  return clauses.some(
    (clause) => (DELETED.test(clause) || termsOf(clause).some((term) => own.includes(term))) && !LEFT_OUT.test(clause),
  );
}
